// A conversation with a skill: send a request, follow its run, and stop it.

function holdConversation(form) {
  const turns = document.getElementById("turns");
  const stop = document.getElementById("stop");
  const text = form.elements.request;
  const attachments = form.querySelector("[type=file]");
  // What is typed outlasts a reload, and a trip to the sign-in page. Nobody else who signs in gets it.
  const draft = `draft ${form.dataset.person} ${form.dataset.skill}`;
  // If an answer is lost on its way, sending the same request again starts no second run.
  let attempt = crypto.randomUUID();
  // Such a request must be the same, so a file is sent only once.
  const uploaded = new WeakMap();
  let goingRun;

  async function attached() {
    const files = [...attachments.files];
    const large = files.find((file) => file.size > form.dataset.mostFileBytes);
    if (large) throw new Refusal(`${large.name} is over 50 MiB.`);
    if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.mostBytes) {
      throw new Refusal("The files are over 256 MiB together.");
    }
    for (const file of files.filter((file) => !uploaded.has(file))) {
      const { result } = await call("start_upload", { name: file.name, size: file.size });
      await put(form, result.url, file);
      uploaded.set(file, { uploadId: result.uploadId });
    }
    return files.map((file) => uploaded.get(file));
  }

  function show(html) {
    const turn = document.createRange().createContextualFragment(html).firstElementChild;
    const old = [...turns.children].find((one) => one.dataset.run === turn.dataset.run);
    if (old) old.replaceWith(turn);
    else turns.append(turn);
    return turn;
  }

  function lastAnswer() {
    return [...turns.querySelectorAll("[data-continues]")].at(-1);
  }

  function namePrompt() {
    document.getElementById("prompt").textContent = lastAnswer() ? "Your reply" : "Your request";
  }

  /** Resolves to the turn, when its run has ended. */
  async function follow(runId) {
    goingRun = runId;
    stop.hidden = false;
    try {
      let turn = show((await poll("show_turn", { runId, wait: 0 })).html);
      while (turn.dataset.status === "running") turn = show((await poll("show_turn", { runId, wait: 1 })).html);
      return turn;
    } catch (error) {
      throw new Refusal(`${error.message} The run goes on: reload this page to see it.`);
    } finally {
      stop.hidden = true;
      namePrompt();
    }
  }

  async function start(request) {
    const { skill, revision } = form.dataset;
    const asked = { skill, revision: revision || undefined, request, previousRunId: lastAnswer()?.dataset.run };
    showProgress(form, "Sending…");
    const { result } = await call("start_run", { ...asked, files: await attached() }, { "Idempotency-Key": attempt });
    attempt = crypto.randomUUID();
    outcomeOf(form).replaceChildren();
    const url = new URL(location);
    url.searchParams.set("runs", [...[...turns.children].map((turn) => turn.dataset.run), result.runId]);
    history.replaceState(null, "", url);
    return result.runId;
  }

  function type(words) {
    sessionStorage[draft] = text.value = words;
  }

  async function send() {
    const request = text.value;
    if (!request.trim()) throw new Refusal("Say what you need.");
    const sent = attachments.files[0];
    const runId = await start(request);
    if (text.value === request) type("");
    const turn = await follow(runId);
    const isAnswered = "continues" in turn.dataset;
    // Files that were chosen meanwhile are for the next turn.
    if (isAnswered && attachments.files[0] === sent) attachments.value = "";
    if (!isAnswered && !text.value) type(request);
    if (document.activeElement !== text || !text.value) turn.focus();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    working(form, send);
  });
  form.addEventListener("input", () => {
    sessionStorage[draft] = text.value;
    attempt = crypto.randomUUID();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  stop.addEventListener("click", () => call("cancel_run", { runId: goingRun }).catch((error) => showError(form, error)));

  text.value ||= sessionStorage[draft] ?? "";
  namePrompt();
  const unfinished = turns.querySelector("[data-status=running]");
  if (unfinished) working(form, () => follow(unfinished.dataset.run));
}

document.querySelectorAll("form#ask").forEach(holdConversation);
