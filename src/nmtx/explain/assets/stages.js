// The stages of the Transformer, in order, each true to the model that was loaded.

const data = JSON.parse(document.getElementById("data").textContent), net = data.network;
const D = net.d_model, H = net.heads, DK = D / H, PRE_NORM = net.norm === "pre";
const last = net.decoder_layers - 1;
const state = { passage: 0, layer: { encoder: 0, decoder: 0, cross: last }, head: { encoder: 0, decoder: 0, cross: 0 } };

const passage = () => data.passages[state.passage];
const sourceTexts = () => passage().source.map((piece) => piece.text);
const inputTexts = () => passage().steps.map((step) => step.read.text);
const attended = (kind) => passage().trace[kind][state.layer[kind]];
const row = (...figures) => html("div", { class: "row" }, figures);
const chips = (pairs, kind = "") => html("div", { class: `chips ${kind}` },
  pairs.map(([above, below]) => html("span", { class: "chip" }, above, html("small", {}, below))));
const turned = (term) => (net.rotary ? `Rotate(${term})` : term);
const bias = (name) => (net.bias ? ` + b${name}` : "");

function picker(name, labels, chosen, choose) {
  return html("div", { class: "picker", role: "group", "aria-label": name }, html("span", {}, name),
    labels.map((label, index) =>
      html("button", { "aria-pressed": index === chosen, click: () => { choose(index); render(); } }, label)));
}

function pickers(kind, withHead = true) {
  const numbers = (count) => range(count).map((index) => `${index + 1}`);
  return html("div", { class: "pickers" },
    picker("Layer", numbers(passage().trace[kind].length), state.layer[kind], (index) => (state.layer[kind] = index)),
    withHead && picker("Head", numbers(H), state.head[kind], (index) => (state.head[kind] = index)));
}

function attention(kind, rows, columns) {
  const of = (name) => rowsOf(attended(kind)[name], state.head[kind]);
  return [
    pickers(kind),
    row(matrix("Q", of("queries"), rows), matrix("K", of("keys"), columns), matrix("V", of("values"), columns)),
    row(matrix(kind === "decoder" ? "Scaled scores + mask" : "Scaled scores", of("scores"), rows, { columns }),
      matrix("Softmax", of("weights"), rows, { columns, top: Math.max(...of("weights").flat()) }),
      looks(of("weights"), rows, columns)),
  ];
}

function embedded(side, texts) {
  const of = (name) => rowsOf(passage().trace[side][name]);
  if (!passage().trace[side].positions) return row(matrix("Embeddings = x", of("total"), texts));
  return row(matrix("Embeddings", of("pieces"), texts), matrix("+ Positions", of("positions"), texts, { top: 1 }),
    matrix("= x", of("total"), texts));
}

const rivals = (step) => step.likeliest.filter(([piece]) => piece.id !== step.written.id).slice(0, 4)
  .map(([piece, share]) => html("span", { class: "rival" }, brief(piece.text), " ", html("small", {}, percent(share))));
const chance = (step) => bar(Math.exp(step.log_probability), percent(Math.exp(step.log_probability)));
const spelt = (nodes) => nodes.filter((node) => node.chosen).map((node) => node.piece.id).join();

const STAGES = {
  subwords: () => ({
    title: "Subwords and ids",
    words: "The text is cut into pieces from a fixed vocabulary, and each piece becomes its number. " +
      "▁ marks the start of a word. " + (sourceTexts().some((text) => text.startsWith("⟨"))
        ? "A piece in ⟨brackets⟩ is a placeholder: nmtx puts the original back afterwards." : ""),
    formula: "text → (t_{1}, …, t_{S})",
    shapes: `S = ${sourceTexts().length} pieces, from a vocabulary of ${net.source_vocabulary.toLocaleString("en")}`,
    body: chips(passage().source.map((piece) => [piece.text, `${piece.id}`])),
  }),
  embeddings: () => ({
    title: "Embeddings plus positions",
    words: "Each id picks a learned vector. Attention has no sense of order, so waves of many lengths are added " +
      "to say where each piece stands. " + (net.positions === "interleaved"
        ? "Dimensions 2i and 2i+1 share a frequency." : "This model puts all the sines first, then all the cosines."),
    formula: `x_{p} = ${net.scaled_embeddings ? "√d_{model} · " : ""}E[t_{p}] + PE(p)\n` + (net.positions === "interleaved"
      ? "PE(p)_{2i} = sin(p / 10000^{2i/d}),   PE(p)_{2i+1} = cos(p / 10000^{2i/d})"
      : "PE(p)_{i} = sin(p / 10000^{2i/d}),   PE(p)_{d/2+i} = cos(p / 10000^{2i/d})"),
    shapes: `E [${net.source_vocabulary}, ${D}]   x [${sourceTexts().length}, ${D}]`,
    body: embedded("source", sourceTexts()),
  }),
  encoder: () => ({
    title: "Self-attention",
    words: "Each piece asks a question (Q), offers a key (K) and carries a value (V). A query is compared with " +
      "every key; softmax turns the scores into weights that sum to 1; and the piece takes that mix of the values. " +
      (PRE_NORM ? "In this model, x is layer-normalised first. " : "") +
      (net.rotary ? "It also has rotary positions, which the paper does not: each pair of dimensions in Q and K is " +
        "turned by an angle that grows with the position, so a score depends on how far apart two pieces stand." : ""),
    formula: `Q = ${turned(`xW^{Q}${bias("^{Q}")}`)},   K = ${turned(`xW^{K}${bias("^{K}")}`)},   ` +
      `V = xW^{V}${bias("^{V}")}\n` +
      "head = softmax(QK^{T} / √d_{k}) V",
    shapes: `Q, K, V [${sourceTexts().length}, ${DK}]   d_k = ${D} / ${H} = ${DK}   ` +
      `scores [${sourceTexts().length}, ${sourceTexts().length}]`,
    body: attention("encoder", sourceTexts(), sourceTexts()),
  }),
  heads: () => ({
    title: "The heads joined",
    words: `Each of the ${H} heads has looked in its own way. Their results are laid side by side, and one more ` +
      "matrix mixes them.",
    formula: `MultiHead = Concat(head_{1}, …, head_{${H}}) W^{O}${bias("^{O}")}`,
    shapes: `${H} × [${sourceTexts().length}, ${DK}] → [${sourceTexts().length}, ${D}]   W^O [${D}, ${D}]`,
    body: [pickers("encoder", false), row(
      matrix("Concat", rowsOf(attended("encoder").joined), sourceTexts(), { heads: H, width: 380 }),
      matrix("MultiHead", rowsOf(attended("encoder").residual.change), sourceTexts(), { width: 380 }))],
  }),
  norm: () => ({
    title: "Add & Norm",
    words: "Attention's result is added to what came in, so a layer learns only a correction. LayerNorm gives " +
      "each row a mean of 0 and a spread of 1, and then a learned scale. " + (PRE_NORM
        ? "This model is pre-norm: it normalises the sublayer's input, and once more after the last layer. " +
          "The paper normalises the sum."
        : "This model is post-norm, as in the paper: it normalises the sum."),
    formula: PRE_NORM ? "y = x + Sublayer(LayerNorm(x))" : "y = LayerNorm(x + Sublayer(x))",
    shapes: `x, y [${sourceTexts().length}, ${D}]`,
    body: [pickers("encoder", false), row([["x", "before"], ["Sublayer", "change"], ["y", "after"]].map(
      ([title, name]) => matrix(title, rowsOf(attended("encoder").residual[name]), sourceTexts())))],
  }),
  feedforward: () => {
    const fed = passage().trace.encoder_fed[state.layer.encoder], inner = `xW_{1}${bias("_{1}")}`;
    const activated = { relu: `max(0, ${inner})`, swish: `swish(${inner})`, gelu: `GELU(${inner})` }[net.activation];
    return {
      title: "Feed-forward",
      words: "Each piece, on its own, passes through a wider layer and back, with another Add & Norm around that. " +
        `This ends one encoder layer. The model has ${net.encoder_layers}, each with its own weights.`,
      formula: `FFN(x) = ${activated} W_{2}${bias("_{2}")}`,
      shapes: [D, net.d_ff, D].map((width) => `[${sourceTexts().length}, ${width}]`).join(" → "),
      body: [pickers("encoder", false), row(matrix("Inner layer", rowsOf(fed.inner), sourceTexts(), { width: 520 }),
        matrix("FFN(x)", rowsOf(fed.residual.change), sourceTexts(), { width: 240 }))],
    };
  },
  decoder: () => ({
    title: "The decoder's input and mask",
    words: "The decoder reads the translation shifted right, behind a start token, and each position predicts " +
      "the next piece (in orange). The causal mask adds minus infinity to the scores of later positions, so " +
      "softmax gives them no weight and nothing sees its own answer. " +
      (net.rotary ? "This decoder adds no waves to its input; it knows the order from rotating Q and K." : ""),
    formula: "head = softmax(QK^{T} / √d_{k} + M) V,   M_{ij} = −∞ if j > i, else 0",
    shapes: `T = ${inputTexts().length}   input [${inputTexts().length}, ${D}]   ` +
      `M [${inputTexts().length}, ${inputTexts().length}]`,
    body: [chips(passage().steps.map((step) => [step.read.text, step.written.text]), "shifted"),
      embedded("target", inputTexts()), attention("decoder", inputTexts(), inputTexts())],
  }),
  cross: () => ({
    title: "Cross-attention",
    words: "Now the queries come from the decoder (y), and the keys and values from the encoder's output (z). " +
      "This is the only place where the translation sees the source. Each row is named by the piece that its " +
      "position is about to write. A feed-forward block follows, as in the encoder.",
    formula: `Q = yW^{Q}${bias("^{Q}")},   K = zW^{K}${bias("^{K}")},   V = zW^{V}${bias("^{V}")}\n` +
      "head = softmax(QK^{T} / √d_{k}) V",
    shapes: `Q [${inputTexts().length}, ${DK}]   K, V [${sourceTexts().length}, ${DK}]   ` +
      `scores [${inputTexts().length}, ${sourceTexts().length}]`,
    body: attention("cross", passage().steps.map((step) => step.written.text), sourceTexts()),
  }),
  output: () => ({
    title: "Output probabilities",
    words: "At each position, the decoder's last vector is compared with the embedding of every target piece. " +
      "Beam search may take a piece that is not the likeliest, if it leads to a better sentence.",
    formula: `P(next piece) = softmax(y E^{T}${net.output_bias ? " + b" : ""})`,
    shapes: `[${inputTexts().length}, ${D}] → [${inputTexts().length}, ${net.target_vocabulary}]`,
    body: table(["After", "Written", "Probability", "Runners-up"], passage().steps.map((step) =>
      [html("span", { class: "quiet" }, brief(step.read.text)), html("b", {}, brief(step.written.text)), chance(step), rivals(step)])),
  }),
  search: () => ({
    title: "Beam and greedy search",
    words: "Greedy search takes the likeliest piece at each step, short of looping or losing a protected span. " +
      "Beam search keeps the best four hypotheses; the number in each is its log-probability so far. " +
      passage().forced.map(([phrase, span]) => `Search had to write “${phrase}”, for “${span}”. `).join("") +
      (spelt(passage().beam) === spelt(passage().greedy) ? "Here the two agree." : "Here they end differently."),
    formula: `score(y) = ${sourceTexts().length > 1 ? "(1 / T) " : ""}Σ_{t} log P(y_{t} | y_{<t}, x)`,
    shapes: `at each step, up to [4, ${net.target_vocabulary}] extensions → the best 4`,
    body: row(trees(passage().beam, passage().greedy)),
  }),
  ...(data.training && { training: () => {
    const steps = data.training.steps, losses = steps.map((step) => -step.log_probability);
    const pieces = [...new Map(steps.map((step) => [step.written.id, step.written])).values()];
    const oneHot = steps.map((step) => pieces.map((piece) => +(piece.id === step.written.id)));
    const mean = losses.reduce((sum, loss) => sum + loss) / losses.length;
    return {
      title: "A training step",
      words: `The model is taught “${data.training.target}” by teacher forcing: each position reads the right ` +
        "pieces before it, whatever the model would have written, so all are trained at once. Its target is " +
        "one-hot: 1 for the right piece, 0 for the rest. Training also smooths that target a little, and then " +
        "moves every weight so that the mean loss falls.",
      formula: `loss_{t} = −Σ_{v} onehot_{t,v} log P_{t,v} = −log P(right piece),   mean = ${mean.toFixed(3)}`,
      shapes: `one-hot [${steps.length}, ${net.target_vocabulary}]; only the columns that hold a 1 are drawn`,
      body: [
        row(matrix("One-hot targets", oneHot, steps.map((step) => step.read.text),
          { columns: pieces.map((piece) => piece.text), top: 1 })),
        table(["Reads", "Should write", "Probability", "Loss", "Likeliest others"], steps.map((step, index) => [
          html("span", { class: "quiet" }, brief(step.read.text)), html("b", {}, brief(step.written.text)), chance(step),
          bar(losses[index] / Math.max(3, ...losses), losses[index].toFixed(2), "loss"), rivals(step).slice(0, 2)])),
      ],
    };
  } }),
};

function opening() {
  const parts = data.passages.map((each, index) => `${index + 1}. ${each.text}`);
  return [
    html("div", { class: "eyebrow" }, "nmtx explain · one sentence through a Transformer"),
    html("h1", { lang: data.languages[0] }, data.text),
    html("p", { class: "translation", lang: data.languages[1] }, data.translation),
    html("p", {}, `Every number here is from ${data.model}: ${net.encoder_layers} encoder and ${net.decoder_layers} ` +
      `decoder layers, ${D} wide, with ${H} heads. In the pictures, blue is positive and orange negative. ` +
      "Hover over a cell to read it."),
    parts.length > 1 && html("p", {}, `nmtx gave this text to the model in ${parts.length} parts, and joined the results.`),
    parts.length > 1 && picker("Part", parts, state.passage, (index) => (state.passage = index)),
  ].filter((node) => node);
}

function render() {
  const buttons = () => [...document.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement), scrolled = scrollY;
  const stages = Object.entries(STAGES).map(([id, make]) => ({ id, ...make() }));
  document.getElementById("opening").replaceChildren(...opening());
  document.getElementById("contents").replaceChildren(...stages.map((stage) => html("a", { href: `#${stage.id}` }, stage.title)));
  document.getElementById("stages").replaceChildren(...stages.map((stage, index) => html("section", { id: stage.id },
    html("h2", {}, html("span", {}, `${index + 1}`), stage.title), html("p", {}, stage.words),
    formula(stage.formula), html("div", { class: "shapes" }, stage.shapes), stage.body)));
  buttons()[focused]?.focus({ preventScroll: true });
  scrollTo(0, scrolled);
}

document.title = `${data.text.slice(0, 40)} · nmtx explain`;
document.body.classList.toggle("long", data.translation.length > 70);
render();
