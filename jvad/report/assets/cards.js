// One event's card: its words, its pictures and its clip. Users' text only ever goes in as text.

/** Place `element` at `[x, y, width, height]`, within a parent that shows the rectangle `frame`. */
function place(element, [x, y, width, height], [left, top, frameWidth, frameHeight]) {
  const percent = (part, whole) => `${(100 * part) / whole}%`;
  Object.assign(element.style, {
    left: percent(x - left, frameWidth), top: percent(y - top, frameHeight),
    width: percent(width, frameWidth), height: percent(height, frameHeight),
  });
}

/** A part of the picture, of the same shape, that holds the box with some room around it. */
function closeUp(box, [, , width, height]) {
  const [x, y, w, h] = box ?? [0, 0, width, height];
  const share = Math.min(Math.max((1.5 * w) / width, (1.5 * h) / height, 0.28), 1);
  const start = (centre, size) => Math.min(Math.max(centre - (share * size) / 2, 0), size - share * size);
  return [start(x + w / 2, width), start(y + h / 2, height), share * width, share * height];
}

class Card {
  constructor(event, video, review) {
    this.event = event;
    this.element = document.getElementById("card-template").content.firstElementChild.cloneNode(true);
    this.#write(video);
    this.#illustrate(video);
    this.element.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      review.select(event);
      if (button?.dataset.label) review.toggleVerdict(button.dataset.label);
      else if (target.closest(".scene") && target !== this.player) this.play();
    });
  }

  update(verdict, selected) {
    this.element.dataset.verdict = verdict;
    this.element.classList.toggle("selected", selected);
    for (const button of this.element.querySelectorAll("[data-label]")) {
      button.setAttribute("aria-pressed", button.dataset.label === verdict);
    }
    if (!selected) this.stop();
  }

  /** Play the clip over the still, or pause it if it is playing. */
  play() {
    if (!this.event.clip) return;
    if (!this.player) {
      this.player = Object.assign(document.createElement("video"), {
        src: this.event.clip, muted: true, controls: true, playsInline: true,
        onended: () => this.stop(),
        onerror: () => {
          this.stop();
          this.#part("remark").textContent = "The clip did not play. Keep the clips folder beside this page.";
        },
      });
      this.#part("scene").append(this.player);
    }
    // Moving on interrupts a pending play, which is no failure. Real ones reach `onerror`.
    if (this.player.paused) this.player.play().catch(() => {});
    else this.player.pause();
  }

  stop() {
    this.player?.pause();
    this.player?.remove();
    this.player = null;
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }

  #write(video) {
    const { rank, reason, start_s, end_s, wall_clock, score, tags, remark } = this.event;
    const when = [`${clock(start_s)} to ${clock(end_s)}`, duration(end_s - start_s), wall_clock];
    this.#part("rank").textContent = rank;
    this.#part("reason").textContent = sentence(reason);
    this.#part("name").textContent = video.name;
    this.#part("when").textContent = when.filter(Boolean).map((text) => ` · ${text}`).join("");
    this.#part("remark").textContent = remark;
    for (const textContent of [`peak score ${shortNumber(score)}`, ...tags]) {
      this.#part("tags").append(Object.assign(document.createElement("span"), { textContent }));
    }
  }

  #illustrate(video) {
    const { still, usual, heat, box, clip } = this.event;
    if (!still) return this.#part("pictures").remove();
    const whole = [0, 0, ...video.size];
    this.element.style.setProperty("--aspect", video.size[0] / video.size[1]);
    this.#part("still").src = still;
    for (const [name, source] of [["now", still], ["usual", usual]]) {
      const picture = this.#part(name).querySelector("img");
      if (source) picture.src = source;
      else picture.remove();
      place(picture, whole, closeUp(box, whole));
    }
    if (heat) place(Object.assign(this.#part("heat"), { src: heat }), video.map_extent, whole);
    else this.#part("heat").remove();
    if (box) place(this.#part("box"), box, whole);
    else this.#part("box").remove();
    if (!clip) this.#part("play").remove();
    else if (box && box[0] + box[2] / 2 < video.size[0] / 2) this.#part("play").classList.add("aside");
  }
}
