// The slices of a trace: lanes in which they follow one another, placed from top to bottom.

export const LANE_HEIGHT = 21;
export const RULER_HEIGHT = 26;
const GROUP_HEIGHT = 26;

export class Lane {
  constructor(track, top, { gaps, lengths, subjects, counts }) {
    Object.assign(this, { track, top, lengths, subjects, counts });
    this.starts = new Float64Array(gaps.length);
    for (let [at, end] = [0, 0]; at < gaps.length; at++) {
      this.starts[at] = end + gaps[at];
      end = this.end(at);
    }
  }

  get size() {
    return this.starts.length;
  }

  end(at) {
    return this.starts[at] + this.lengths[at];
  }

  /** The first slice that has not ended before `ns`. */
  firstFrom(ns) {
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.end(middle) < ns) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  distance(at, ns) {
    return Math.max(0, this.starts[at] - ns, ns - this.end(at));
  }

  nearest(ns) {
    const at = Math.min(this.firstFrom(ns), this.size - 1);
    return at > 0 && this.distance(at - 1, ns) < this.distance(at, ns) ? at - 1 : at;
  }
}

/** A device's gaps as the slices of a lane, each with the subject of its largest part. */
function gapLane(track, top) {
  const { gaps } = track;
  const since = ([start], at) => start - (at > 0 ? gaps[at - 1][0] + gaps[at - 1][1] : 0);
  const columns = { gaps: gaps.map(since), lengths: gaps.map((it) => it[1]), subjects: gaps.map((it) => it[2][0][0]) };
  return Object.assign(new Lane(track, top, columns), { parts: gaps.map((it) => it[2]) });
}

/** The lanes and headings of `tracks`, each with its `top`, and the height of all. */
export function placeTracks(tracks) {
  const [lanes, headings] = [[], []];
  let top = RULER_HEIGHT;
  for (const [at, track] of tracks.entries()) {
    const isFirst = track.group !== tracks[at - 1]?.group;
    // A rank with one track needs only one label, which fits twice as many ranks on a screen.
    const isAlone = isFirst && track.group !== tracks[at + 1]?.group && track.group.startsWith("Rank");
    if (isFirst) {
      headings.push({ top, height: GROUP_HEIGHT, words: track.group, isGroup: true });
      top += isAlone ? 5 : GROUP_HEIGHT;
    }
    if (!isAlone) headings.push({ top, height: LANE_HEIGHT, words: track.name, lanes: track.lanes.length });
    for (const columns of track.gaps ? [null] : track.lanes) {
      lanes.push(columns ? new Lane(track, top, columns) : gapLane(track, top));
      top += LANE_HEIGHT;
    }
    top += 3;
  }
  return { lanes, headings, height: top };
}
