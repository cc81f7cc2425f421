// The look of a PDF. pdf.py appends the content, as calls of these functions and Typst's own.

#set page(paper: "a4", margin: (x: 22mm, y: 24mm), numbering: "1")
#set text(font: "New Computer Modern", size: 11pt, hyphenate: false)
#set par(spacing: 1.05em, linebreaks: "optimized")
#set list(indent: 0.8em)
#set enum(indent: 0.8em)
#set table(stroke: 0.4pt, inset: (x: 7pt, y: 5pt))
#show heading.where(level: 1): it => align(center, text(20pt, it))
#show heading.where(level: 2): set text(13pt)
#show heading.where(level: 2): set block(above: 1.4em, below: 0.8em)
#show link: underline
// A line has no other place to break within a long word of a sample.
#show raw.where(block: true): it => { show regex("\S{80,}"): word => word.text.clusters().join(sym.zws); it }

#let cover(name) = page(header: none, numbering: none, {
  v(25%)
  align(center, text(26pt, strong(name)))
  v(3em)
  pad(x: 18%, text(13pt, outline(title: none, depth: 1)))
})
#let running(name) = align(center, text(9pt, luma(90), name))
#let facts(body) = block(width: 100%, below: 1.6em, align(center, text(luma(70), body)))
#let caption(body) = block(above: 0.7em, text(9pt, body))
#let missing = text.with(fill: rgb("#b45309"))
#let centred(body) = block(width: 100%, align(center, body))
#let sheet(file, number, width, height, title) = page(
  width: width, height: height, margin: 0pt, header: none, numbering: none, {
    if number == 1 { place(hide(heading(title))) }
    image(file, page: number, width: 100%, height: 100%)
  })

// An image takes its share of the line, or else its own size, but never more than fits.
#let picture(file, share) = {
  let data = read(file, encoding: none)
  let fitted(width) = {
    let tall = measure(image(data, width: width)).height > 150mm
    if tall { image(data, height: 150mm) } else { image(data, width: width) }
  }
  if share == none {
    box(layout(room => fitted(calc.min(room.width, measure(image(data)).width))))
  } else {
    box(width: share, layout(room => fitted(room.width)))
  }
}
#let beside(share, figure, body) = grid(columns: (1fr, share), gutter: 1.2em, body, centred(figure))

#let listing(source) = align(left, raw(source, block: true))
#let samples(columns, short, ..cells) = block(breakable: not short, table(
  columns: (1fr,) * columns, align: left, stroke: (_, row) => if calc.odd(row) { 0.4pt }, ..cells))
#let turn(side, source) = block(width: 100%, spacing: 0.4em, align(
  side, block(width: 58%, stroke: 0.4pt, inset: 6pt, listing(source))))

// Within a formula.
#let s(character) = [#symbol(character)]
#let amp = $&$.body
