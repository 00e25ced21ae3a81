// What is typed and chosen for the next request. It outlasts a reload and a trip to the sign-in
// page, and nobody else who signs in gets it.

class Draft {
  constructor(form) {
    this.form = form;
    this.text = form.elements.request;
    this.name = this.nameNow();
    const kept = JSON.parse(sessionStorage[this.name] ?? "{}");
    this.text.value ||= kept.text ?? "";
    // Each is {name, size}, with its `file` until the page is left, and its `uploadId` once sent.
    this.files = kept.files ?? [];
    // What was sent without an answer so far: {request, files, seen}.
    this.unanswered = kept.unanswered;
    this.text.addEventListener("input", () => this.save());
    form.querySelector("[type=file]").addEventListener("change", ({ target }) => {
      for (const file of target.files) this.choose(file);
      target.value = "";
    });
    this.showFiles();
  }

  nameNow() {
    const { person, skill } = this.form.dataset;
    return `draft ${person} ${new URL(location).searchParams.get("conversation") ?? skill}`;
  }

  save() {
    delete sessionStorage[this.name];
    this.name = this.nameNow();
    const files = this.files.map(({ file, ...facts }) => facts);
    sessionStorage[this.name] = JSON.stringify({ text: this.text.value, files, unanswered: this.unanswered });
  }

  choose(file) {
    const others = this.files.filter(({ name }) => name !== file.name);
    this.setFiles([...others, { name: file.name, size: file.size, file }]);
  }

  setFiles(files) {
    this.files = files;
    this.save();
    this.showFiles();
  }

  showFiles() {
    const element = (tag, fields) => Object.assign(document.createElement(tag), fields);
    const items = this.files.map((chosen) => {
      const item = element("li");
      item.append(element("bdi", { textContent: chosen.name }));
      if (!chosen.file && !chosen.uploadId) item.append(element("span", { className: "badge warning", textContent: "Attach it again" }));
      const remove = element("button", { type: "button", className: "quiet", textContent: "Remove", ariaLabel: `Remove ${chosen.name}` });
      remove.addEventListener("click", () => {
        this.setFiles(this.files.filter((one) => one !== chosen));
        this.text.focus();
      });
      item.append(remove);
      return item;
    });
    document.getElementById("chosen").replaceChildren(...items);
  }

  /** Uploads the files that are not there yet. Resolves to all, as a run takes them. */
  async uploaded() {
    const { form, files } = this;
    const lost = files.find((one) => !one.file && !one.uploadId);
    if (lost) throw new Refusal(`${lost.name} was not sent before the page was reloaded. Attach it again, or remove it.`);
    const large = files.find((one) => one.size > form.dataset.mostFileBytes);
    if (large) throw new Refusal(`${large.name} is over 50 MiB.`);
    if (files.reduce((sum, one) => sum + one.size, 0) > form.dataset.mostBytes) {
      throw new Refusal("The files are over 256 MiB together.");
    }
    for (const one of files.filter(({ uploadId }) => !uploadId)) {
      const { result } = await call("start_upload", { name: one.name, size: one.size });
      await put(form, result.url, one.file);
      one.uploadId = result.uploadId;
      this.save();
    }
    return files.filter((one) => this.files.includes(one)).map(({ uploadId }) => ({ uploadId }));
  }

  setUnanswered(sent) {
    this.unanswered = sent;
    this.save();
  }

  /** Takes out what has become a turn. What was typed or chosen since is for the next one. */
  clearSent() {
    const { request, files } = this.unanswered;
    if (this.text.value === request) this.text.value = "";
    this.unanswered = undefined;
    this.setFiles(this.files.filter((one) => !files.some(({ uploadId }) => uploadId === one.uploadId)));
  }
}
