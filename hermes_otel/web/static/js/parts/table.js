import { h, svg } from "../dom.js";
import { count, percent } from "../format.js";

/**
 * A column is { name, cell(row), class }. The classes are "number"; "main", which takes the spare
 * width; and "minor", which a narrow screen leaves out. A row's first link covers the whole row.
 */
export const table = (columns, rows, isChosen = () => false) =>
  h(
    "div.scroller",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((column) =>
            h("th", { scope: "col", class: column.class, "aria-sort": column.sort }, column.name),
          ),
        ),
      ),
      h(
        "tbody",
        rows.map((row) => tableRow(columns, row, isChosen(row))),
      ),
    ),
  );

function tableRow(columns, row, chosen) {
  const cells = columns.map((column) => h("td", { class: column.class }, column.cell(row)));
  // A row is known by its link, so that the focus stays with it when the order changes.
  const link = cells[0].querySelector(".row-link");
  return h(
    "tr",
    { class: chosen && "chosen", "data-key": link && link.pathname + link.text },
    cells,
  );
}

export const rowLink = (href, ...text) => h("a.row-link", { href }, text);

/** A rate never stands without its count: 50% may be one call of two. */
export const errorCell = ({ errors, error_rate }) =>
  errors ? h("span.bad", `${count(errors)} (${percent(error_rate)})`) : h("span.muted", "0");

/** A bar as long as `value` is a share of `most`. */
export const meter = (value, most, tone) =>
  svg(
    "svg.meter",
    { class: tone, "aria-hidden": "true" },
    svg("rect", {
      width: `${value > 0 ? Math.max(1.5, (100 * value) / most) : 0}%`,
      height: "100%",
      rx: 2,
    }),
  );
