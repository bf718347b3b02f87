// Lays weights out as rectangles that are as near to square as their order allows.

/** @typedef {{ left: number, top: number, width: number, height: number }} Box */

/**
 * The squarified layout of Bruls, Huizing and van Wijk.
 * @param {number[]} weights Positive, largest first.
 * @param {Box} whole
 * @returns {Box[]} One for each weight, with an area in proportion to it.
 */
function squarify(weights, whole) {
  const scale = (whole.width * whole.height) / weights.reduce((sum, weight) => sum + weight, 0);
  const areas = weights.map((weight) => weight * scale);
  const free = { ...whole };
  /** @type {Box[]} */
  const boxes = [];
  for (let first = 0; first < areas.length; ) {
    const isColumn = free.width >= free.height;
    const side = isColumn ? free.height : free.width;
    /** @type {(sum: number, smallest: number) => number} */
    const worstAspect = (sum, smallest) =>
      Math.max((side * side * areas[first]) / (sum * sum), (sum * sum) / (side * side * smallest));
    let end = first + 1;
    let sum = areas[first];
    while (end < areas.length && worstAspect(sum + areas[end], areas[end]) <= worstAspect(sum, areas[end - 1])) {
      sum += areas[end++];
    }
    const thickness = sum / side;
    for (let offset = 0; first < end; first++) {
      const length = areas[first] / thickness;
      boxes.push(
        isColumn
          ? { left: free.left, top: free.top + offset, width: thickness, height: length }
          : { left: free.left + offset, top: free.top, width: length, height: thickness },
      );
      offset += length;
    }
    free[isColumn ? "left" : "top"] += thickness;
    free[isColumn ? "width" : "height"] -= thickness;
  }
  return boxes;
}
