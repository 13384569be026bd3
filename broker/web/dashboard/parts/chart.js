/* global uPlot */

import { h, patchChildren } from "../dom.js";
import { formatTime } from "../format.js";
import { sampler, samples } from "../samples.js";

const LABEL_MARGIN_PX = 20;
const HEIGHT_PX = 150;
const MIN_SPAN_SECONDS = 30;
/** A longer time between samples is drawn as a gap. */
const MAX_SAMPLE_GAP_MS = 5000;
const FONT = "11px Inter, system-ui, sans-serif";

/**
 * Renders a card that plots new samples until `signal` aborts. A series is `{ label, tone,
 * value(sample, previous) }`. `getEmptyMessage(sample)` is shown if there is no data.
 */
export function renderChart(
  { title, format, series, steps, getEmptyMessage = () => "Collecting…" },
  signal,
) {
  const legend = h("div.legend");
  const placeholder = h("p.placeholder");
  const area = h("div.plot", { role: "img", "aria-label": `Chart: ${title}` }, placeholder);
  const element = h("section.card.chart", h("h2", title), legend, area);

  const showLegend = ({ data, cursor }) => {
    const value = (line) => ((cursor.idx ?? null) === null ? line.at(-1) : line[cursor.idx]);
    const renderEntry = ({ label, tone }, index) =>
      h(`span.tone-${tone}`, h("i"), label, h("b", format(value(data[index + 1]))));
    patchChildren(legend, series.map(renderEntry));
  };
  showLegend({ data: [[], ...series.map(() => [])], cursor: {} });

  // A canvas cannot use CSS variables, so read the computed colours.
  const makeColourGetter = (index) => () =>
    getComputedStyle(legend.children[index].firstChild).backgroundColor;
  const axis = {
    font: FONT,
    stroke: () => getComputedStyle(legend).color,
    ticks: { show: false },
    grid: { width: 1, stroke: () => getComputedStyle(element).borderTopColor },
  };
  const options = {
    width: 300,
    height: HEIGHT_PX,
    padding: [8, 8, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "time" } },
    scales: {
      x: { range: (_, first, last) => [Math.min(first, last - MIN_SPAN_SECONDS), last] },
      y: { range: (_, min, max) => [0, max * 1.15 || 1] },
    },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 24,
        space: 90,
        // Omit labels that would be clipped at the right edge.
        values: (plot, ticks) =>
          ticks.map((seconds) =>
            plot.valToPos(plot.scales.x.max, "x") - plot.valToPos(seconds, "x") < LABEL_MARGIN_PX
              ? null
              : formatTime(seconds * 1000),
          ),
      },
      { ...axis, size: 58, space: 32, incrs: steps, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      {},
      ...series.map((_, index) => ({
        stroke: makeColourGetter(index),
        fill: () =>
          index === 0
            ? makeColourGetter(index)().replace(")", ", 0.1)").replace("rgb(", "rgba(")
            : null,
        width: 1.75,
        points: {
          show: false,
          filter: makeIsolatedPointFilter(index + 1),
          size: 4,
          fill: makeColourGetter(index),
        },
      })),
    ],
    hooks: { setCursor: [showLegend] },
  };
  const plot = new uPlot(options, [[], ...series.map(() => [])], area);

  function drawSamples() {
    const lines = series.map(({ value }) =>
      samples.map((sample, index) =>
        sample.time - samples[index - 1]?.time > MAX_SAMPLE_GAP_MS
          ? null
          : value(sample, samples[index - 1]),
      ),
    );
    const isBlank = lines.flat().every((value) => value === null);
    area.classList.toggle("blank", isBlank);
    placeholder.textContent = isBlank && samples.length > 0 ? getEmptyMessage(samples.at(-1)) : "";
    plot.setData([samples.map(({ time }) => time / 1000), ...lines]);
    showLegend(plot);
  }
  drawSamples();
  const resizeObserver = new ResizeObserver(() =>
    plot.setSize({ width: area.clientWidth, height: HEIGHT_PX }),
  );
  resizeObserver.observe(area);
  sampler.addEventListener("sample", drawSamples, { signal });
  addEventListener("theme", drawSamples, { signal });
  signal.addEventListener("abort", () => {
    resizeObserver.disconnect();
    plot.destroy();
  });
  return element;
}

/** Selects the values without an adjacent value, which a line would not show. */
function makeIsolatedPointFilter(line) {
  return ({ data }) => {
    const hasValue = (index) => Number.isFinite(data[line][index]);
    return [...data[line].keys()].filter(
      (index) => hasValue(index) && !hasValue(index - 1) && !hasValue(index + 1),
    );
  };
}
