// What every form does: give its values, show progress or an error, and never lose what was typed.

const isAsStored = (field) =>
  field.type === "checkbox" ? field.checked === field.defaultChecked : field.value === field.defaultValue;

/**
 * A field with data-list adds to a list: a checkbox its value, and text its parts between commas, or its lines.
 * One with data-unit is sent times that number.
 * One inside data-stored counts only if it was changed, so an old page undoes nobody's change.
 */
function valuesOf(form, submitter) {
  const values = submitter?.name ? { [submitter.name]: submitter.value } : {};
  for (const field of form.querySelectorAll("input[name], textarea[name]")) {
    if (field.closest("[data-stored]") && isAsStored(field)) continue;
    const isCheckbox = field.type === "checkbox";
    const text = field.value.trim() || field.dataset.ifEmpty || "";
    if ("list" in field.dataset) {
      const separator = field.dataset.list === "lines" ? "\n" : ",";
      const parts = isCheckbox ? (field.checked ? [field.value] : []) : text.split(separator).map((part) => part.trim());
      values[field.name] = [...(values[field.name] ?? []), ...parts.filter(Boolean)];
    } else if (isCheckbox) {
      values[field.name] = field.checked;
    } else if (text && (field.type !== "radio" || field.checked)) {
      // What the page itself filled in is exact: a folder's name may end in a space.
      const exact = (isAsStored(field) && field.value) || text;
      values[field.name] = field.dataset.unit ? Math.round(text * field.dataset.unit) : exact;
    }
  }
  const needed = form.querySelector("[data-some]");
  if (needed && !values[needed.name].length) throw new Refusal("Tick at least one of the boxes.");
  return values;
}

/** What was just saved is what later changes are measured from, even if the page is not renewed. */
function takeAsStored(form) {
  for (const field of form.querySelectorAll("[data-stored] input")) {
    Object.assign(field, { defaultChecked: field.checked, defaultValue: field.value });
  }
}

const outcomeOf = (form) => form.querySelector(".outcome");

/** With no total, the bar only shows that work is going on. */
function showProgress(form, words, done = 0, total = 0) {
  const place = outcomeOf(form);
  if (!place.querySelector("progress")) {
    place.replaceChildren(document.createElement("p"), document.createElement("progress"));
  }
  const [line, bar] = place.children;
  if (line.textContent !== words) bar.ariaLabel = line.textContent = words;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

/** The server names a field as a program would, as in `"paths.0": `. */
function withLabels(form, message) {
  return message.replace(/(?<=^|\. )"(\w+)(?:\.\w+)*": /g, (_, name) => {
    const field = form.querySelector(`[name="${name}"]:not([type=hidden], [type=checkbox], [type=radio])`);
    return field ? `${field.labels[0].firstChild.textContent.trim()}: ` : "";
  });
}

function showError(form, error) {
  const line = Object.assign(document.createElement("p"), { className: "notice error", role: "alert" });
  line.textContent = error instanceof Refusal ? withLabels(form, error.message) : "That did not work. Try again.";
  outcomeOf(form).replaceChildren(line);
  if (!(error instanceof Refusal)) reportError(error);
}

/** Buttons are not disabled meanwhile, since that would take the keyboard's focus away. */
async function working(form, work) {
  if ("busy" in form.dataset) return;
  form.dataset.busy = "";
  outcomeOf(form).replaceChildren();
  try {
    await work();
  } catch (error) {
    showError(form, error);
  } finally {
    delete form.dataset.busy;
  }
}

async function bytesOf(file) {
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new Refusal(`${file.name} has changed or moved since you chose it. Choose it again.`);
  }
}
