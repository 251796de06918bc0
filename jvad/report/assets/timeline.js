// One zoomable score chart a video. A chart exists only while its row is near the screen, which is
// what keeps the page quick with thousands of videos.

const CHART_HEIGHT = 96;
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 604800];
const NARROWEST_S = 1;

function decodeFloats(base64) {
  const bytes = atob(base64);
  const buffer = new Uint8Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) buffer[i] = bytes.charCodeAt(i);
  return Array.from(new Float32Array(buffer.buffer), (value) => (Number.isNaN(value) ? null : value));
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

class Timeline {
  /** `review` gives the threshold, the events on show, their verdicts and the selection. */
  constructor(video, review, template) {
    this.video = video;
    this.review = review;
    this.events = [];
    this.whole = [video.start_s, Math.max(video.end_s, video.start_s + NARROWEST_S)];
    this.view = this.whole;
    this.element = template.cloneNode(true);
    this.detail = this.element.querySelector(".detail");
    Object.assign(this.element.querySelector(".name"), { textContent: video.name, title: video.name });
    this.element.addEventListener("click", ({ target }) => target.dataset.zoom && this.#zoom(Number(target.dataset.zoom)));
  }

  setEvents(events) {
    this.events = events;
    this.#describe();
    this.chart?.setScale("y", this.#scoreRange());
  }

  redraw() {
    this.chart?.redraw(false);
  }

  /** Keep the zoom, and move along if the event is out of sight. */
  reveal(event) {
    const [from, to] = this.view;
    if (event.peak_s < from || event.peak_s > to) this.#show(event.peak_s - (to - from) / 2, to - from);
  }

  open() {
    if (this.chart) return;
    const holder = this.element.querySelector(".chart");
    const colour = (name) => () => themeColour(name);
    const axis = { stroke: colour("muted"), font: `11px ${themeColour("font")}`, ticks: { show: false }, gap: 3 };
    const view = this.view;
    this.chart = new uPlot({
      width: holder.clientWidth,
      height: CHART_HEIGHT,
      padding: [6, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { dist: 6 }, points: { size: 6 } },
      scales: {
        x: { time: false, range: (_, from, to) => (to > from ? [from, to] : this.whole) },
        y: { range: () => Object.values(this.#scoreRange()) },
      },
      axes: [
        { ...axis, size: 20, space: 64, incrs: TICKS_S, grid: { show: false }, values: (_, ticks, __, ___, step) => ticks.map((t) => clock(t, step < 1 ? 1 : 0)) },
        { ...axis, size: 42, space: 24, grid: { stroke: colour("grid"), width: 1 }, values: (_, ticks) => ticks.map(shortNumber) },
      ],
      series: [{}, { stroke: colour("curve"), width: 1.25, points: { show: this.video.start_s === this.video.end_s } }],
      hooks: {
        drawAxes: [() => this.#drawSpans()],
        draw: [() => this.#drawThreshold()],
        setScale: [(chart, key) => key === "x" && (this.view = [chart.scales.x.min, chart.scales.x.max])],
        setCursor: [() => this.#describe()],
      },
    }, [decodeFloats(this.video.times), decodeFloats(this.video.scores)], holder);
    this.#show(view[0], view[1] - view[0]);
    this.#listen(this.chart.over);
  }

  close() {
    this.chart?.destroy();
    this.chart = null;
  }

  resize() {
    const width = this.element.querySelector(".chart").clientWidth;
    if (width) this.chart?.setSize({ width, height: CHART_HEIGHT });
  }

  #scoreRange() {
    const threshold = this.review.threshold(this.video) ?? this.video.highest;
    const [low, high] = [Math.min(this.video.lowest, threshold), Math.max(this.video.highest, threshold)];
    const margin = (high - low || 1) * 0.08;
    return { min: low - margin, max: high + margin };
  }

  #describe() {
    const at = this.chart?.cursor.idx;
    const score = this.chart?.data[1][at];
    this.detail.textContent = score == null
      ? (this.events.length ? plural(this.events.length, "event") : "no events")
      : `${clock(this.chart.data[0][at], 1)} · score ${shortNumber(score)}`;
  }

  #show(from, width) {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(width, NARROWEST_S), last - first);
    const min = Math.min(Math.max(from, first), last - span);
    this.view = [min, min + span];
    this.chart?.setScale("x", { min, max: min + span });
  }

  /** About `centre`, or else the selected event if it is in sight, or else the middle. */
  #zoom(factor, centre) {
    const [from, to] = this.view;
    const peak = this.events.find((event) => event === this.review.selected)?.peak_s;
    centre ??= peak >= from && peak <= to ? peak : (from + to) / 2;
    this.#show(centre - (centre - from) * factor, (to - from) * factor);
  }

  #listen(area) {
    const timeAt = ({ offsetX }) => this.chart.posToVal(offsetX, "x");
    const pan = (pixels) => {
      const [from, to] = this.view;
      this.#show(from + (pixels * (to - from)) / area.clientWidth, to - from);
    };
    area.addEventListener("click", (click) => {
      const time = timeAt(click);
      const distance = (event) => Math.max(event.start_s - time, time - event.end_s, 0);
      if (this.events.length) this.review.goTo(this.events.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
    });
    area.addEventListener("wheel", (wheel) => {
      if (wheel.ctrlKey) this.#zoom(Math.exp(Math.sign(wheel.deltaY) * 0.2), timeAt(wheel));
      else if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) pan(wheel.deltaX || wheel.deltaY);
      else return;
      wheel.preventDefault();
    }, { passive: false });
    area.addEventListener("pointermove", (move) => move.pointerType === "touch" && pan(-move.movementX));
  }

  #drawSpans() {
    const { ctx, bbox } = this.chart;
    const unit = devicePixelRatio;
    const colours = Object.fromEntries(["gap", "labelled", "none", "real", "harmless"].map(
      (name) => [name, themeColour(name === "none" ? "event" : name)]));
    const band = (from, to, kind, alpha, top = bbox.top, height = bbox.height) => {
      const [left, right] = [from, to].map((time) => this.chart.valToPos(time, "x", true));
      const width = Math.max(right - left, 2 * unit);
      Object.assign(ctx, { fillStyle: colours[kind], globalAlpha: alpha });
      ctx.fillRect((left + right - width) / 2, top, width, height);
    };
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height);
    ctx.clip();
    for (const [from, to] of this.video.gaps) band(from, to, "gap", 0.45);
    for (const event of this.events) {
      const [kind, selected] = [this.review.verdicts.of(event), event === this.review.selected];
      band(event.start_s, event.end_s, kind, selected ? 0.32 : 0.16);
      if (selected) band(event.start_s, event.end_s, kind, 1, bbox.top - 3 * unit, 3 * unit);
    }
    for (const [from, to] of this.video.labelled) band(from, to, "labelled", 1, bbox.top + bbox.height - 4 * unit, 4 * unit);
    ctx.restore();
  }

  #drawThreshold() {
    const threshold = this.review.threshold(this.video);
    if (threshold === null) return;
    const { ctx, bbox } = this.chart;
    const y = this.chart.valToPos(threshold, "y", true);
    ctx.save();
    Object.assign(ctx, { strokeStyle: themeColour("threshold"), lineWidth: devicePixelRatio });
    ctx.setLineDash([4 * devicePixelRatio, 3 * devicePixelRatio]);
    ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
    ctx.restore();
  }
}

/** Fill `container` with a timeline for each video, and keep the charts near the screen alive. */
function buildTimelines(container, videos, review) {
  const template = document.getElementById("timeline-template").content.firstElementChild;
  const timelines = videos.map((video) => new Timeline(video, review, template));
  const owners = new Map(timelines.map((timeline) => [timeline.element, timeline]));
  const sight = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) owners.get(target)[isIntersecting ? "open" : "close"]();
  }, { root: container, rootMargin: "300px" });
  for (const { element } of timelines) sight.observe(container.appendChild(element));
  const eachOpen = (action) => () => timelines.filter(({ chart }) => chart).forEach(action);
  new ResizeObserver(eachOpen((timeline) => timeline.resize())).observe(container);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", eachOpen((timeline) => timeline.redraw()));
  return timelines;
}
