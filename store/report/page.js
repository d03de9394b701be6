// Sorts a report's tables and draws its flame graphs. Names reach the page only through textContent.
"use strict";

const ROW_PIXELS = 22;
const LEAST_SHARE = 0.0005; // of the graph's width
// The order of a frame's counts of loads, as enum distance has it.
const DISTANCES = ["l1", "l2", "unknown", "cache", "memory"];
const SOURCE_LEGEND = ["l1", "l2", "cache", "memory", "unknown"];
const CODE_LEGEND = ["program", "library", "kernel", "no symbol"];

function append(parent, tag, className = "", text = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.className = className;
    element.textContent = text;
    return element;
}

function addButton(parent, text, action) {
    const button = append(parent, "button", "", text);
    button.addEventListener("click", action);
    return button;
}

function percent(part, whole) {
    return `${(100 * part / whole).toFixed(1)}%`;
}

function setUpTheme() {
    const classes = document.documentElement.classList;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => classes.toggle("dark", system.matches);
    follow();
    system.addEventListener("change", follow);
    addButton(document.querySelector("nav"), "Light / dark", () => classes.toggle("dark"));
}

// A key has 64 bits, which is more than a number holds. SQL's numbers have no keys. Null if the cell is empty.
function sortKey(cell) {
    if (cell.dataset.key)
        return cell.dataset.key.padStart(16, "0");
    if (!cell.textContent)
        return null;
    return cell.classList.contains("number") ? Number(cell.textContent.replace(/,/g, "")) : cell.textContent;
}

function sortRows(table, heading) {
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : heading.matches(".number, .sources");
    for (const other of heading.parentNode.cells)
        other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keyed = Array.from(table.tBodies[0].rows, row => ({row, key: sortKey(row.cells[heading.cellIndex])}));
    keyed.sort((a, b) => {
        if (a.key === null || b.key === null)
            return (a.key === null) - (b.key === null);
        return ((a.key > b.key) - (a.key < b.key)) * (descending ? -1 : 1);
    });
    table.tBodies[0].append(...keyed.map(entry => entry.row));
}

function setUpTable(table) {
    const rows = table.tBodies[0].rows;
    let shown = Number(table.dataset.fold || rows.length);
    const fold = () => Array.from(rows).forEach((row, index) => { row.hidden = index >= shown; });
    for (const heading of table.tHead.rows[0].cells) {
        const name = heading.textContent;
        heading.textContent = "";
        append(heading, "button", "", name);
        heading.addEventListener("click", () => {
            sortRows(table, heading);
            fold();
        });
    }
    if (shown < rows.length) {
        const button = addButton(table.parentNode.parentNode, `Show ${rows.length - shown} more`, () => {
            shown = rows.length;
            fold();
            button.remove();
        });
        table.parentNode.after(button);
    }
    fold();
}

// The lines are as struct report_flame has them. Returns the root.
function parseFrames(text) {
    const path = [];
    for (const line of text.split("\n").filter(Boolean)) {
        const fields = line.split("\t");
        const depth = Number(fields[0]);
        const frame = {depth, width: Number(fields[1]), samples: Number(fields[2]), colour: fields[3],
                       loads: fields.slice(4, 9).map(Number), object: fields[9], name: fields[10],
                       parent: path[depth - 1], children: []};
        if (frame.parent)
            frame.parent.children.push(frame);
        path[depth] = frame;
    }
    return path[0];
}

function classOf(colour) {
    return colour.replace(" ", "-");
}

function loadsOf(frame) {
    return frame.loads.reduce((sum, count) => sum + count);
}

class FlameGraph {
    constructor(place, sources) {
        const controls = append(place, "div", "controls");
        this.sources = sources;
        this.tabs = sources.map(source => addButton(controls, source.dataset.title, () => this.show(source)));
        this.search = append(controls, "input");
        this.search.type = "search";
        this.search.placeholder = "Search functions";
        this.search.setAttribute("aria-label", this.search.placeholder);
        this.search.addEventListener("input", () => this.draw());
        this.reset = addButton(controls, "Reset zoom", () => this.zoomTo(this.root));
        this.legend = append(place, "div", "legend");
        this.canvas = append(append(place, "div", "frames"), "div");
        this.detail = append(place, "p", "detail");
        this.canvas.addEventListener("mouseleave", () => this.summarize());
        place.addEventListener("keydown", event => event.key === "Escape" && this.zoomTo(this.root));
        this.show(sources[0]);
    }

    show(source) {
        this.sources.forEach((other, index) => {
            other.hidden = other !== source;
            this.tabs[index].setAttribute("aria-pressed", other === source);
        });
        this.data = source.dataset;
        this.bySource = "bySource" in this.data;
        this.legend.textContent = this.bySource ? "Nine in ten loads came from no further than:" : "Code:";
        for (const name of this.bySource ? SOURCE_LEGEND : CODE_LEGEND) {
            append(this.legend, "i", classOf(name));
            append(this.legend, "span", "", name);
        }
        this.root = parseFrames(source.querySelector("pre").textContent);
        this.zoomTo(this.root);
    }

    zoomTo(frame) {
        this.zoom = frame;
        this.reset.disabled = frame === this.root;
        this.draw();
    }

    matches(frame) {
        const sought = this.search.value.toLowerCase();
        return sought !== "" && frame !== this.root && frame.name.toLowerCase().includes(sought);
    }

    // A path counts once, however many of its frames match.
    foundWidth(frame) {
        return this.matches(frame) ? frame.width : frame.children.reduce((sum, child) => sum + this.foundWidth(child), 0);
    }

    describe(frame) {
        const loads = this.bySource ? loadsOf(frame) : 0;
        const shares = SOURCE_LEGEND.map(name => [name, frame.loads[DISTANCES.indexOf(name)]])
            .filter(([, count]) => loads && count).map(([name, count]) => `${name} ${percent(count, loads)}`);
        return [frame.object ? `${frame.name} (${frame.object})` : frame.name,
                `${percent(frame.width, this.root.width)} of all`,
                `${frame.width.toLocaleString("en")} ${this.data.unit}`,
                `${frame.samples.toLocaleString("en")} sample${frame.samples === 1 ? "" : "s"}`,
                ...shares.length ? [`loads: ${shares.join(", ")}`] : []].join(" · ");
    }

    summarize() {
        const found = percent(this.foundWidth(this.root), this.root.width);
        this.detail.textContent = this.search.value
            ? `${"pruned" in this.data ? "At least " : ""}${found} of all passes through a match.`
            : this.describe(this.zoom);
    }

    drawFrame(frame, left, share) {
        const element = append(this.canvas, "div", `frame ${classOf(frame.colour)}`,
                               share > 0.02 ? frame.name : "");
        const describe = () => { this.detail.textContent = element.title = this.describe(frame); };
        element.classList.toggle("found", this.matches(frame));
        element.classList.toggle("caller", frame.depth < this.zoom.depth);
        element.style.cssText = `left:${100 * left}%;width:${100 * share}%;top:${ROW_PIXELS * frame.depth}px`;
        element.tabIndex = share > 0.02 ? 0 : -1;
        element.addEventListener("mouseenter", describe);
        element.addEventListener("focus", describe);
        element.addEventListener("click", () => this.zoomTo(frame));
        element.addEventListener("keydown", event => event.key === "Enter" && this.zoomTo(frame));
        return element;
    }

    // Returns the greatest depth that it drew.
    drawCallees(frame, left) {
        let deepest = frame.depth;
        for (const child of frame.children) {
            const share = child.width / this.zoom.width;
            if (share >= LEAST_SHARE) {
                this.drawFrame(child, left, share);
                deepest = Math.max(deepest, this.drawCallees(child, left));
            }
            left += share;
        }
        return deepest;
    }

    draw() {
        const hadFocus = this.canvas.contains(document.activeElement);
        this.canvas.textContent = "";
        for (let caller = this.zoom.parent; caller; caller = caller.parent)
            this.drawFrame(caller, 0, 1);
        const zoomed = this.drawFrame(this.zoom, 0, 1);
        this.canvas.style.height = `${ROW_PIXELS * (this.drawCallees(this.zoom, 0) + 1)}px`;
        if (hadFocus)
            zoomed.focus();
        this.summarize();
    }
}

setUpTheme();
document.querySelectorAll("table.sortable").forEach(setUpTable);
if (document.getElementById("flame"))
    new FlameGraph(document.getElementById("flame"), Array.from(document.querySelectorAll(".graph")));
