// Verdicts, kept in the browser under each video's fingerprint. They belong to the footage and not
// to one report, so that they outlive a new threshold or a refit, and one download holds them all.

const VERDICT_HEADER = "video,start_frame,end_frame,label,x,y,width,height,reason";

class Verdicts {
  constructor(videos, onUnsaved) {
    this.videos = videos;
    this.onUnsaved = onUnsaved;
    this.reload();
  }

  reload() {
    this.byVideo = this.videos.map(() => []);
    try {
      this.byVideo = this.videos.map((_, video) => JSON.parse(localStorage.getItem(this.#key(video))) ?? []);
    } catch {
      this.onUnsaved();
    }
  }

  get count() {
    return this.byVideo.reduce((sum, verdicts) => sum + verdicts.length, 0);
  }

  /** "real", "harmless" or "none". */
  of(event) {
    return this.byVideo[event.video].find((verdict) => verdict.peak_frame === event.peak_frame)?.label ?? "none";
  }

  /** Replaces earlier verdicts on the same moments. Returns a function that undoes the change. */
  set(event, label) {
    const { video, start_frame, end_frame, peak_frame, box, reason } = event;
    const before = this.byVideo[video];
    const after = before.filter((verdict) => verdict.peak_frame < start_frame || verdict.peak_frame > end_frame);
    if (label !== "none") after.push({ start_frame, end_frame, peak_frame, box, reason, label });
    this.#save(video, after.sort((a, b) => a.start_frame - b.start_frame));
    return () => this.#save(video, before);
  }

  clear() {
    this.videos.forEach((_, video) => this.#save(video, []));
  }

  /** A labels file. Its `label` column makes every frame that it does not list unknown. */
  toCsv() {
    const rows = this.byVideo.flatMap((verdicts, video) =>
      verdicts.map(({ start_frame, end_frame, label, box, reason }) => [
        csvText(this.videos[video].name), start_frame, end_frame, label === "real" ? 1 : 0,
        ...(box ?? ["", "", "", ""]), csvText(reason),
      ].join(",")));
    return [VERDICT_HEADER, ...rows, ""].join("\n");
  }

  #key(video) {
    return `jvad.verdicts.1.${this.videos[video].key}`;
  }

  #save(video, verdicts) {
    this.byVideo[video] = verdicts;
    try {
      if (verdicts.length) localStorage.setItem(this.#key(video), JSON.stringify(verdicts));
      else localStorage.removeItem(this.#key(video));
    } catch {
      this.onUnsaved();
    }
  }
}

/** A cell that a spreadsheet shows as text, and never runs as a formula. */
function csvText(text) {
  const inert = /^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return /[",\r\n]|^[\s#]|\s$/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
