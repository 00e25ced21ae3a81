// An upload: pack the chosen files, send them to storage, and start the job that stores them.

const MOST_FILES = 65_000;
const MOST_BYTES = 2 ** 30;
const CLUTTER = /(^|\/)(\.git|node_modules|__pycache__|\.env)(\/|$)/;

const pathOf = (file) => file.webkitRelativePath || file.name;

function chosenFiles(form) {
  const files = [...form.querySelectorAll("[type=file]")].flatMap((field) => [...field.files]);
  return files.filter((file) => !CLUTTER.test(file.webkitRelativePath));
}

function archiveOf(form, files, values) {
  const isSkills = form.dataset.upload === "start_publish";
  if (isSkills && files.length === 1 && /\.(zip|skill)$/i.test(files[0].name)) {
    values.sourceName = files[0].name.replace(/\.\w+$/, "");
    return files[0];
  }
  // The server takes off one folder that holds everything. A folder of documents keeps its name.
  const entries = files.map((file) => [(isSkills ? "" : "upload/") + pathOf(file), file]);
  return zip(entries, (done, total) => showProgress(form, "Packing…", done, total));
}

function put(form, url, file) {
  // fetch cannot tell how much has been sent.
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => showProgress(form, "Uploading…", loaded, total);
    request.onloadend = () => {
      if (request.status === 200) resolve();
      else reject(new Refusal("The upload did not get through, so nothing was changed. Try again."));
    };
    request.open("PUT", url);
    // Without a media type, which the link was not signed for.
    request.send(file.slice());
  });
}

/** Resolves to the job. */
async function upload(form, values) {
  const files = chosenFiles(form);
  if (!files.length) throw new Refusal("Choose something to upload.");
  if (files.length > MOST_FILES || files.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) {
    throw new Refusal("That is more than 1 GiB or 65,000 files. Upload it in parts.");
  }
  const archive = await archiveOf(form, files, values);
  if (!archive.size) throw new Refusal("That file is empty.");
  showProgress(form, "Uploading…");
  const { result } = await call(form.dataset.upload, { ...values, size: archive.size });
  await put(form, result.uploadUrl, archive);
  return (await call("commit_job", { jobId: result.jobId })).result;
}
