// The review itself: which events are on show, which is selected, and what the controls do.

const CARDS_AT_A_TIME = 20;
const byId = (id) => document.getElementById(id);

class Review {
  constructor(data) {
    this.data = data;
    this.shown = [];
    this.selected = null;
    this.history = [];
    this.cards = new Map();
    this.verdicts = new Verdicts(data.videos, () => (byId("storage-warning").hidden = false));
    this.timelines = buildTimelines(byId("timelines"), data.videos, this);
    this.#fillControls();
    this.#listen();
    this.#filter();
  }

  get level() {
    return Number(byId("sensitivity").value);
  }

  threshold(video) {
    return video.thresholds[this.level];
  }

  select(event) {
    const previous = this.selected;
    this.selected = event;
    for (const changed of [previous, event]) if (changed) this.#refresh(changed);
    if (!event) return;
    const timeline = this.timelines[event.video];
    timeline.reveal(event);
    // Scroll the list of timelines alone: scrollIntoView would also move the page.
    const [list, row] = [byId("timelines"), timeline.element];
    list.scrollTop = Math.min(Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight), row.offsetTop);
  }

  /** Select an event and bring its card into sight. */
  goTo(event) {
    const index = this.shown.indexOf(event);
    if (index < 0) return;
    if (index < this.first || index > this.first + this.cards.size + CARDS_AT_A_TIME) this.#startCards(index);
    while (!this.cards.has(event)) this.#addCards();
    this.select(event);
    const card = this.cards.get(event);
    card.element.focus({ preventScroll: true });
    card.element.scrollIntoView({ block: "center" });
    if (byId("autoplay").checked && !card.player) card.play();
  }

  /** A button pressed twice takes its verdict back. */
  toggleVerdict(label) {
    this.#mark(this.verdicts.of(this.selected) === label ? "none" : label);
  }

  #mark(label) {
    const event = this.selected;
    if (!event) return;
    this.history.push({ event, undo: this.verdicts.set(event, label) });
    this.#refresh(event);
    this.#count();
  }

  #undo() {
    const last = this.history.pop();
    if (!last) return;
    last.undo();
    this.#count();
    this.goTo(last.event);
  }

  #step(by) {
    this.goTo(this.shown[this.shown.indexOf(this.selected) + by]);
  }

  #refresh(event) {
    this.cards.get(event)?.update(this.verdicts.of(event), event === this.selected);
    this.timelines[event.video].redraw();
  }

  #filter() {
    const { events, videos, levels } = this.data;
    const [video, reason, verdict] = ["video", "reason", "verdict"].map((name) => byId(`filter-${name}`).value);
    const level = this.level;
    this.flagged = events.filter((event) => event.level <= level);
    this.shown = this.flagged.filter((event) =>
      (!video || event.video === Number(video)) && (!reason || event.reason === reason)
      && (!verdict || this.verdicts.of(event) === verdict));
    if (byId("order").value === "time") this.shown.sort((a, b) => a.video - b.video || a.start_s - b.start_s);

    const byVideo = videos.map(() => []);
    for (const event of this.shown) byVideo[event.video].push(event);
    this.timelines.forEach((timeline, index) => {
      timeline.element.hidden = Boolean(video) && index !== Number(video);
      timeline.setEvents(byVideo[index]);
    });
    byId("sensitivity-text").textContent = levels[level];
    byId("headline").textContent = this.flagged.length ? `${plural(this.flagged.length, "event")} to review` : "Nothing unusual found";
    byId("event-count").textContent = this.shown.length === this.flagged.length
      ? "Would you want to be told about this?" : `Showing ${this.shown.length.toLocaleString("en")} of ${plural(this.flagged.length, "event")}`;
    document.body.classList.toggle("quiet", !this.flagged.length);
    this.#explainEmptyList();
    this.#startCards(0);
    this.select(this.shown[0] ?? null);
    this.#count();
  }

  #explainEmptyList() {
    const button = byId("empty-action");
    const nextLevel = this.data.events.reduce((lowest, { level }) => Math.min(lowest, level), Infinity);
    byId("empty").hidden = this.shown.length > 0;
    byId("empty-text").textContent = this.flagged.length ? "No event matches these filters." : "No moment crossed the threshold.";
    button.textContent = this.flagged.length ? "Clear the filters" : "Show the closest calls";
    button.hidden = nextLevel === Infinity;
    button.onclick = () => {
      for (const select of document.querySelectorAll("[id^=filter-]")) select.value = "";
      byId("sensitivity").value = Math.max(nextLevel, this.level);
      this.#filter();
    };
  }

  // Cards are made as they come into sight. A jump far down the list starts afresh from there.
  #startCards(first) {
    for (const card of this.cards.values()) card.stop();
    this.cards.clear();
    this.first = first;
    byId("cards").replaceChildren();
    if (first) {
      byId("cards").append(Object.assign(document.createElement("button"), {
        textContent: `Back to the first of ${plural(first, "event")} above`, onclick: () => this.goTo(this.shown[0]),
      }));
    }
    this.#addCards();
  }

  #addCards() {
    const next = this.first + this.cards.size;
    for (const event of this.shown.slice(next, next + CARDS_AT_A_TIME)) {
      const card = new Card(event, this.data.videos[event.video], this);
      card.update(this.verdicts.of(event), event === this.selected);
      this.cards.set(event, card);
      byId("cards").append(card.element);
    }
  }

  #count() {
    const reviewed = this.flagged.filter((event) => this.verdicts.of(event) !== "none").length;
    const others = this.verdicts.count - reviewed;
    Object.assign(byId("progress"), { max: this.flagged.length || 1, value: reviewed });
    byId("progress-text").textContent = `${reviewed.toLocaleString("en")} of ${this.flagged.length.toLocaleString("en")} reviewed`
      + (others ? `, ${others} more kept` : "");
    byId("saved").hidden = true;
    byId("download").disabled = byId("clear").disabled = !this.verdicts.count;
    byId("download").title = this.verdicts.count ? "" : "Mark an event as real or harmless first";
  }

  #fillControls() {
    const { videos, events, levels, level } = this.data;
    videos.forEach(({ name }, index) => byId("filter-video").add(new Option(name, index)));
    for (const reason of [...new Set(events.map((event) => event.reason))].sort()) {
      byId("filter-reason").add(new Option(sentence(reason), reason));
    }
    Object.assign(byId("sensitivity"), { max: levels.length - 1, value: level, disabled: levels.length < 2 });
  }

  #listen() {
    byId("filters").addEventListener("input", () => this.#filter());
    // A list that kept the focus would take the review keys for its own search.
    byId("filters").addEventListener("change", ({ target }) => this.pointing && target.blur());
    addEventListener("pointerdown", () => (this.pointing = true));
    addEventListener("keydown", (press) => this.#press(press), { capture: true });
    addEventListener("storage", () => this.#reloadVerdicts());
    byId("help-open").onclick = () => byId("help").showModal();
    byId("download").onclick = () => {
      saveFile("verdicts.csv", this.verdicts.toCsv());
      byId("saved").hidden = false;
    };
    byId("saved-close").onclick = () => (byId("saved").hidden = true);
    byId("clear").onclick = () => {
      if (!confirm(`Clear ${plural(this.verdicts.count, "verdict")}? This cannot be undone.`)) return;
      this.verdicts.clear();
      this.#reloadVerdicts();
    };
    new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.#addCards(), { rootMargin: "800px" })
      .observe(byId("list-end"));
  }

  #reloadVerdicts() {
    this.verdicts.reload();
    this.history = [];
    for (const event of this.cards.keys()) this.#refresh(event);
    this.#count();
  }

  #press(press) {
    this.pointing = false;
    const key = press.key.toLowerCase();
    const taken = press.target.matches("select")
      || (key === " " && press.target.matches("button, summary, input, video"))
      || (key.startsWith("arrow") && press.target.matches("input, video"));
    if (taken || press.ctrlKey || press.metaKey || press.altKey || byId("help").open) return;
    // A key held down must not pass judgement on events that nobody saw.
    const judge = (label) => () => {
      if (press.repeat) return;
      this.#mark(label);
      this.#step(1);
    };
    const [next, previous] = [() => this.#step(1), () => this.#step(-1)];
    const action = {
      j: next, n: next, arrowright: next, k: previous, arrowleft: previous,
      r: judge("real"), h: judge("harmless"), u: () => this.#undo(),
      " ": () => this.cards.get(this.selected)?.play(),
      m: () => byId("show-heat").click(), "?": () => byId("help").showModal(),
    }[key];
    if (!action) return;
    press.preventDefault();
    action();
  }
}

new Review(JSON.parse(byId("report-data").textContent));
