// The lines that two texts share, and those that they do not.

const MOST_COMPARISONS = 1_000_000;

// Each line has " ", "-" or "+" before it. Texts too long to compare are shown whole, one after the other.
export function diff(before, after) {
  const [old, fresh] = [before.split("\n"), after.split("\n")];
  if (old.length * fresh.length > MOST_COMPARISONS) {
    return [...old.map((line) => `-${line}`), ...fresh.map((line) => `+${line}`)];
  }
  // shared[i][j] is how many lines old[i..] and fresh[j..] can have in common.
  const shared = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      shared[i][j] =
        old[i] === fresh[j]
          ? shared[i + 1][j + 1] + 1
          : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < old.length || j < fresh.length;) {
    if (old[i] === fresh[j]) {
      lines.push(` ${old[i++]}`);
      j++;
    } else if (j === fresh.length || (i < old.length && shared[i + 1][j] >= shared[i][j + 1])) {
      lines.push(`-${old[i++]}`);
    } else {
      lines.push(`+${fresh[j++]}`);
    }
  }
  return lines;
}
