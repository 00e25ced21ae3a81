// Sends the console's forms. A form says what to do in its attributes:
//
//   data-do, data-upload  the action to call, or with which to start an upload
//   data-confirm          a question to ask first; a ticked box may have one too
//   data-done             what to say afterwards
//   data-then             where to go afterwards; {name} stands for a field's value
//
// A form that goes nowhere renews the parts of the page that have data-live, and its own that
// have data-stored. So whatever is typed in other forms stays.

const UNREAD_SETTINGS =
  "This folder has a skillkeep.toml, which only the command line reads. Files that it excludes " +
  "are left out, but its other options will not apply. Go on all the same?";
let toastTimer;

function toast(words) {
  const place = document.getElementById("toast");
  place.textContent = words ?? "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), 6000);
}

function isConfirmed(form, submitter) {
  const hasSettings =
    form.dataset.upload === "start_publish" && chosenFiles(form).some((file) => file.name === "skillkeep.toml");
  const own = (form.querySelector("[data-confirm]:checked") ?? form).dataset.confirm;
  const question = [hasSettings && UNREAD_SETTINGS, own].filter(Boolean).join(" ");
  if (!question) return true;
  const dialog = document.getElementById("question");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = submitter.textContent;
  return ask(dialog);
}

async function finish(form, job) {
  for (let wait = 100; job.state !== "done"; wait = Math.min(wait * 1.3, 1000)) {
    showProgress(form, "Working…", job.done, job.total);
    await pause(wait);
    job = (await poll("get_job", { jobId: job.jobId })).result;
  }
  return job;
}

async function perform(form, values) {
  if (form.dataset.upload) {
    const { jobId } = await finish(form, await upload(form, values));
    return poll("show_report", { jobId });
  }
  showProgress(form, "Working…");
  const answer = await call(form.dataset.do, values);
  if (!answer.result?.jobId) return answer;
  const { jobId } = await finish(form, answer.result);
  return form.dataset.do === "restore_data" ? poll("show_report", { jobId }) : answer;
}

async function renewPage(form) {
  // The change is made. If this fails, the page is only out of date.
  const response = await fetchPatiently(location.href).catch(() => null);
  if (response?.redirected) return location.reload();
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  for (const old of [...document.querySelectorAll("[data-live]"), ...form.querySelectorAll("[data-stored]")]) {
    const fresh = page.getElementById(old.id);
    if (!fresh) continue;
    const hadFocus = old.contains(document.activeElement);
    old.replaceWith(fresh);
    if (hadFocus) Object.assign(fresh, { tabIndex: -1 }).focus({ preventScroll: true });
  }
}

async function submit(form, submitter) {
  const values = valuesOf(form, submitter);
  if (values.addShared) Object.assign(values, sharingChanges(form, values.addShared));
  if (!(await isConfirmed(form, submitter))) return;
  const { html } = await perform(form, values);
  takeAsStored(form);
  // A report on what was refused must stay in view.
  if (form.dataset.then && !html?.includes("data-incomplete")) {
    sessionStorage.done = form.dataset.done ?? "";
    return location.assign(form.dataset.then.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name])));
  }
  if (!(html && form.matches(".action"))) await renewPage(form);
  outcomeOf(form).innerHTML = html ?? "";
  if (!form.querySelector("[data-incomplete]")) form.reset();
  if (!form.dataset.then) toast(form.dataset.done);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[data-do], [data-upload], [data-confirm]")) return;
  event.preventDefault();
  if (form.matches("[data-do], [data-upload]")) working(form, () => submit(form, submitter));
  else if (await isConfirmed(form, submitter)) form.submit();
});

// Files or a folder, whichever was chosen last.
document.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  for (const other of target.form.querySelectorAll("[type=file]")) if (other !== target) other.value = "";
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  const copying = navigator.clipboard.writeText(target.previousElementSibling.textContent);
  toast(await copying.then(() => "Copied.", () => "It is selected. Copy it with your keyboard."));
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-upload][data-busy]")) event.preventDefault();
});

toast(sessionStorage.done);
delete sessionStorage.done;
