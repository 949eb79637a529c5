"""An evaluation's results, and the folder of CSV files and one page that they are written to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from placelore import outputs, runtime
from placelore.errors import InputError
from placelore.experiments import page, plots
from placelore.experiments.page import Section
from placelore.experiments.verdicts import ROUNDING_ERROR, Contest, Verdict, judge

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE_NAME = "report.html"


def prepare(folder: outputs.PathLike) -> Path:
    """Make the report's folder, and check that plots can be drawn, before any work is done."""
    runtime.optional("matplotlib", "plots")
    target = Path(folder).expanduser()
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{target}: cannot make this folder ({error.strerror}). Choose another path."
        ) from error
    outputs.check_target(target / _PAGE_NAME)
    return target


@dataclass
class Report:
    """What an evaluation found.

    Attributes:
        title: What was compared.
        methods: What each method is, by its name.
        sections: The tables and plots. The first section is the summary.
        verdicts: Which method won on each measure, or why that cannot be said.
        brief_columns: Those of the summary that a terminal shows. With none, it shows them all.
    """

    title: str
    methods: dict[str, str] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    brief_columns: list[str] = field(default_factory=list)

    def judge(
        self, contest: Contest, values: Mapping[str, ArrayLike], barred: Collection[str] = ()
    ) -> dict[str, str]:
        """Add the verdict of ``verdicts.judge``, and return each method's standing."""
        verdict, standings = judge(contest, values, barred)
        self.verdicts.append(verdict)
        return standings

    def add(
        self,
        title: str,
        text: str,
        table: pd.DataFrame | None = None,
        figure: "Figure | None" = None,
    ) -> None:
        """Append a section. A figure of its table that is only a rounding error becomes zero."""
        if table is not None:
            table = table.copy()
            for name, column in table.select_dtypes("float").items():
                table[name] = column.mask(column.abs() < ROUNDING_ERROR, 0.0)
        self.sections.append(Section(title, text, table, figure))

    def colour(self, method: str) -> str:
        """Return the colour that a method has in every plot."""
        number = list(self.methods).index(method)
        return plots.COLOURS[number % len(plots.COLOURS)]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the stem of its CSV file."""
        return {
            section.name: section.table for section in self.sections if section.table is not None
        }

    @property
    def summary(self) -> pd.DataFrame:
        """The headline table."""
        return next(iter(self.tables.values()))

    def html(self) -> str:
        """Return the page. It loads nothing from elsewhere."""
        return page.html(self.title, self.verdicts, self.methods, self.sections)

    def write(self, folder: outputs.PathLike, inputs: list[Path] | None = None) -> Path:
        """Write a CSV for each table, and ``report.html``, whose path it returns.

        An earlier run's files go, if they are as it left them. Any other file stays, under a new
        name if it is in the way. None of ``inputs`` is touched.
        """
        target = prepare(folder)
        inputs = inputs or []
        page_file = outputs.check_target(target / _PAGE_NAME, inputs)
        tables = {}
        for name, table in self.tables.items():
            file = outputs.check_target(target / f"{name}.csv", inputs)
            tables[file] = table
        html = self.html()

        new_files = [*tables, page_file]
        replaceable = _files_of_earlier_run(page_file) - {path.resolve() for path in inputs}
        for file in new_files:
            if file.exists() and file.resolve() not in replaceable:
                _set_aside(file)
        for file, table in tables.items():
            outputs.write_table(table, file)
        outputs.write_text(html, page_file)

        outdated = replaceable - {file.resolve() for file in new_files}
        for file in outdated:
            file.unlink()
        return page_file


def _files_of_earlier_run(page_file: Path) -> set[Path]:
    """Return a report's page, and those of its CSV files that nobody has changed since."""
    if not page_file.is_file():
        return set()
    html = page_file.read_text("utf-8", "replace")
    if page.GENERATOR not in html:
        return set()
    files = {page_file.resolve()}
    for name, digest in page.WRITTEN_FILE.findall(html):
        file = page_file.with_name(name)
        is_plain_file = file.is_file() and not file.is_symlink()
        if is_plain_file and page.digest(file.read_bytes()) == digest:
            files.add(file.resolve())
    return files


def _set_aside(file: Path) -> None:
    kept = file.with_stem(f"{file.stem}.kept")
    number = 1
    while kept.exists():
        number += 1
        kept = file.with_stem(f"{file.stem}.kept{number}")
    file.rename(kept)
    runtime.say(f"{file} was not as a report left it, so it is kept as {kept.name}.")
