// Numbers and times as people read them.

/** "1:05", "2:01:05", or with `decimals`, "1:05.2". */
function clock(seconds, decimals = 0) {
  const scale = 10 ** decimals;
  const total = Math.floor(Math.max(seconds, 0) * scale + 1e-3) / scale;
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function duration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function shortNumber(value) {
  return String(Number(value.toPrecision(3)));
}

function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
