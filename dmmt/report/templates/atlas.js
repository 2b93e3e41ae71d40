(async () => {
  const element = (id) => document.getElementById(id);
  const bytes = Uint8Array.from(atob(element("data").textContent), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { points, parents, values, labels, texts, legend } = await new Response(unpacked).json();
  const extent = (numbers) => numbers.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
  const shades = legend
    ? ["#4269d0", "#efb118", "#ff725c", "#6cc5b0", "#3ca951", "#ff8ab7", "#a463f2", "#97bbf5", "#9c6b4e", "#222", "#b5bd00", "#007b8a"]
    : ["#440154", "#482878", "#3e4989", "#31688e", "#26828e", "#1f9e89", "#35b779", "#6ece58", "#b5de2b", "#fde725"];
  const [low, high] = extent(values.filter((value) => value !== null));
  const step = (high - low) / shades.length || 1;
  const colour = (value) => (value === null ? "#bbb" : shades[legend ? value : Math.min(Math.floor((value - low) / step), shades.length - 1)]);
  const colours = values.map(colour);
  (legend ?? shades.map((_, index) => (low + index * step).toPrecision(3))).forEach((name, index) => {
    const entry = element("legend").appendChild(document.createElement("span"));
    entry.textContent = ` ${name} `;
    entry.style.cssText = `border-left: 14px solid ${shades[index]}; margin-right: 8px`;
  });

  const canvas = element("map"), context = canvas.getContext("2d");
  const [xs, ys] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
  const fitted = 0.94 * Math.min(canvas.clientWidth / (xs[1] - xs[0] || 1), canvas.clientHeight / (ys[1] - ys[0] || 1));
  let scale = fitted, centre = [(xs[0] + xs[1]) / 2, (ys[0] + ys[1]) / 2], shown = points.map((_, index) => index);
  let held = null, dragged = false, waiting = false;
  const across = (index) => (points[index][0] - centre[0]) * scale + canvas.clientWidth / 2;
  const down = (index) => (points[index][1] - centre[1]) * scale + canvas.clientHeight / 2;

  function draw() {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    const visible = shown.filter((index) => across(index) > 0 && across(index) < width && down(index) > 0 && down(index) < height);
    const size = Math.min(Math.max(250 / Math.sqrt(visible.length), 1.5), 8);
    context.strokeStyle = "#d5d9e0";
    for (const index of visible.length < 20000 ? visible : []) {
      context.moveTo(across(index), down(index));
      context.lineTo(across(parents[index]), down(parents[index]));
    }
    context.stroke();
    for (const index of visible) {
      context.fillStyle = colours[index];
      context.fillRect(across(index) - size / 2, down(index) - size / 2, size, size);
    }
    element("count").textContent = `${shown.length} of ${points.length} reactions`;
    waiting = false;
  }
  const redraw = () => waiting || (waiting = requestAnimationFrame(draw));

  function show(event) {
    const distance = (index) => (across(index) - event.offsetX) ** 2 + (down(index) - event.offsetY) ** 2;
    const index = shown.reduce((best, other) => (distance(other) < distance(best) ? other : best), shown[0]);
    [element("label").textContent, element("text").textContent] = [labels[index], texts[index]];
    return index;
  }
  canvas.onpointerdown = () => (dragged = false);
  canvas.onclick = (event) => dragged || (held = held === null ? show(event) : null);
  canvas.onpointermove = (event) => {
    if (!event.buttons) return held === null && shown.length && show(event);
    [dragged, centre] = [true, [centre[0] - event.movementX / scale, centre[1] - event.movementY / scale]];
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const zoomed = Math.max(scale * Math.exp(-event.deltaY / 400), fitted / 2);
    const offset = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
    [centre, scale] = [centre.map((own, axis) => own + offset[axis] * (1 / scale - 1 / zoomed)), zoomed];
    redraw();
  };
  element("search").oninput = ({ target }) => {
    shown = points.flatMap((_, index) => (texts[index].includes(target.value) || labels[index].startsWith(target.value) ? [index] : []));
    redraw();
  };
  onresize = redraw;
  draw();
})();
