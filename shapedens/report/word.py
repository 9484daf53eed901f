"""A report as a Word document, from the same blocks as the HTML. It uses Word's own styles, so it can be restyled."""

import datetime
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Length, Mm, Pt, RGBColor

from shapedens.report.blocks import Items, NumberedFigure, NumberedTable, Section, Text
from shapedens.report.drawing import INK
from shapedens.report.tables import Finding, plain

_PAGE, _MARGIN = (Mm(210), Mm(297)), Mm(22)
_TEXT_WIDTH = Length(_PAGE[0] - 2 * _MARGIN)
_LONGEST_PROPERTY = 255
_TABLE_STYLE = "Light Shading"
_GREY = "#48515a"
_MINUS = re.compile(r"-(?=\d)")
# A style's size, colour, and space before and after, in points.
_STYLES = {
    "Normal": (9, "#1c2126", 0, 4),
    "Title": (20, INK, 0, 4),
    "Subtitle": (10.5, _GREY, 0, 6),
    "Heading 1": (12, INK, 11, 4),
    "Heading 2": (9.5, INK, 8, 3),
    "Part": (15, INK, 18, 2),
    "Caption": (8, _GREY, 3, 5),
    "Note": (8, _GREY, 2, 2),
    "Code": (8, None, 0, 6),
    "Cell": (None, None, 0.8, 0.8),
    "Footer": (7.5, _GREY, 0, 0),
}
_FONTS = {"Normal": "Calibri", "Code": "Consolas"}
_TEXT_STYLES = {"note": "Note", "code": "Code", "subheading": "Heading 2"}


def as_docx(variables: Mapping[str, Any]) -> bytes:
    """The document for the same `variables` as a template gets."""
    title, author = (plain(str(variables[name] or "")) for name in ("title", "author"))
    document = _blank_document(title, author)
    document.add_paragraph(title, "Title")
    byline = " · ".join(filter(None, [author, variables["date"]]))
    document.add_paragraph(f"{plain(variables['subtitle'])}\n{byline}", "Subtitle")
    for paragraph in variables["intro"]:
        document.add_paragraph(plain(paragraph))
    sections: Sequence[Section] = variables["sections"]
    for number, section in enumerate(sections, 1):
        if section.part:
            document.add_paragraph(section.part, "Part").paragraph_format.keep_with_next = True
        if section.name == "method":  # LibreOffice can leave a heading behind that follows a table directly
            document.add_paragraph(style="Cell")
        start = len(document.paragraphs)
        document.add_heading(f"{number}  {section.heading}", 1)
        for block in section.blocks:
            _WRITERS[type(block)](document, block)
            if section.introduces_table and block is section.blocks[0]:
                document.paragraphs[-1].paragraph_format.keep_with_next = True
        if section.name == "method":  # about half a page: moved whole, it leaves neither page mostly blank
            for paragraph in document.paragraphs[start:-1]:
                paragraph.paragraph_format.keep_with_next = paragraph.paragraph_format.keep_together = True
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _blank_document(title: str, author: str) -> Document:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author = title[:_LONGEST_PROPERTY], author[:_LONGEST_PROPERTY]
    properties.comments, properties.last_modified_by = "", properties.author
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)
    styles = document.styles
    for name, (size, colour, before, after) in _STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for given in style.element.findall(qn("w:rPr")):  # what a style does not set comes from Normal
            style.element.remove(given)
        style.base_style = None if name == "Normal" else styles["Normal"]
        style.font.name, style.font.size = _FONTS.get(name), size and Pt(size)
        style.font.bold = colour == INK or None
        if colour:
            style.font.color.rgb = RGBColor.from_string(colour[1:])
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    for shading in document.styles[_TABLE_STYLE].element.iter(qn("w:shd")):
        shading.attrib.clear()
        shading.attrib.update({qn("w:val"): "clear", qn("w:fill"): "F1F3F5"})
    for closer in document.styles["List Bullet"].element.xpath(".//w:contextualSpacing"):
        closer.getparent().remove(closer)
    page = document.sections[0]
    page.page_width, page.page_height = _PAGE
    page.left_margin = page.right_margin = _MARGIN
    page.top_margin, page.bottom_margin, page.footer_distance = Mm(14), Mm(16), Mm(8)
    footer, stops = page.footer.paragraphs[0], document.styles["Footer"].paragraph_format.tab_stops
    stops.clear_all()
    stops.add_tab_stop(_TEXT_WIDTH, WD_TAB_ALIGNMENT.RIGHT)
    footer.text = f"{title}\tPage "
    footer._p.append(_element("fldSimple", instr="PAGE"))
    return document


def _element(tag: str, **attributes: str) -> Any:
    """What python-docx has no call for is written as Office XML."""
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def _labelled(document: Document, label: str, text: str, style: str) -> Any:
    paragraph = document.add_paragraph(style=style)
    paragraph.add_run(label).bold = True
    for j, piece in enumerate(_MINUS.split(plain(text))):
        if j:  # or a line could end between a number and its sign
            paragraph.add_run()._r.append(_element("noBreakHyphen"))
        paragraph.add_run(piece)
    return paragraph


def _text(document: Document, block: Text) -> None:
    paragraph = document.add_paragraph(plain(block.text), _TEXT_STYLES.get(block.kind, "Normal"))
    if block.kind == "lead-in":
        paragraph.paragraph_format.keep_with_next = True


def _items(document: Document, block: Items) -> None:
    for item in block.items:
        if isinstance(item, Finding):
            _labelled(document, "Caution. " * item.caution, item.text, "List Bullet")
        else:
            document.add_paragraph(item, "Note")


def _figure(document: Document, block: NumberedFigure) -> None:
    paragraph = document.add_paragraph()
    picture = paragraph.add_run().add_picture(io.BytesIO(block.image), width=_TEXT_WIDTH)
    picture._inline.attrib.update({"distL": "0", "distR": "0"})
    picture._inline.docPr.set("descr", plain(block.caption))
    spacing = paragraph.paragraph_format
    spacing.keep_with_next, spacing.space_before, spacing.space_after = True, Pt(6), Pt(0)
    _labelled(document, f"Figure {block.number}. ", block.caption, "Caption")


def _table(document: Document, block: NumberedTable) -> None:
    source = block.table
    caption = _labelled(document, f"Table {block.number}. ", f"{source.caption}.", "Caption").paragraph_format
    caption.keep_with_next, caption.space_before, caption.space_after = True, Pt(8), Pt(3)
    lines = [*([source.header] if source.header else []), *source.rows]
    table = document.add_table(0, len(lines[0]), _TABLE_STYLE)
    table._tbl.tblPr.find(qn("w:tblLook")).attrib.update(
        {
            qn("w:firstRow"): str(int(bool(source.header))),
            qn("w:firstColumn"): "0",
            qn("w:val"): "0420" if source.header else "0400",
        }
    )
    for share, column in zip(block.widths, table.columns, strict=True):
        column.width = Length(int(_TEXT_WIDTH * share))
    style = document.styles["Cell"].style_id
    for position, line in enumerate(lines):
        row, is_header = table.add_row(), position == 0 and bool(source.header)
        following = len(lines) - 1 - position
        row._tr.get_or_add_trPr().extend(map(_element, ["cantSplit", "tblHeader"][: 1 + is_header]))
        for j, (cell, text) in enumerate(zip(row.cells, line, strict=True)):
            [paragraph] = cell.paragraphs
            paragraph._p.style = style  # by its id, since a look-up by name for each cell is slow
            paragraph.add_run(plain(text)).bold = is_header or None
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if j and source.header else None
            paragraph.paragraph_format.keep_with_next = following > 0 and not (
                block.is_long and min(position, following) > 3
            )


_WRITERS: dict[type, Any] = {Text: _text, Items: _items, NumberedFigure: _figure, NumberedTable: _table}
