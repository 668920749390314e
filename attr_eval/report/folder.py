"""Write everything that people read into a run's folder."""

from pathlib import Path

from attr_eval.core.run import Run
from attr_eval.figures.bars import bar_chart
from attr_eval.figures.charts import pictures_of, write_pictures
from attr_eval.report.comparison import comparison_markdown
from attr_eval.report.layout import exhibits_of, experiments_of
from attr_eval.report.leaderboard import Leaderboard
from attr_eval.report.page import Drawn, page_of
from attr_eval.report.tables import table_files
from attr_eval.results.files import THUMBNAILS
from attr_eval.results.tasks import Results
from attr_eval.storage.files import write_atomically

PAGE_FILE, COMPARISON_FILE = "report.html", "comparison.md"


def write_reports(run: Run, folder: Path) -> None:
    """The page shows those of the run's thumbnails that `folder` already holds."""
    results, experiments = Results(run, folder / THUMBNAILS), experiments_of(run)
    exhibits, leaderboard = exhibits_of(results), Leaderboard.of(results)
    tables = dict([*table_files(exhibits), *leaderboard.files()])
    for name, text in tables.items():
        write_atomically(folder / "tables" / name, text)
    if run.comparison:
        text = comparison_markdown(run.comparison, results.custom)
        write_atomically(folder / COMPARISON_FILE, text)

    figures: dict[str, list[Drawn]] = {exhibit.stem: [] for exhibit in exhibits}
    for exhibit in exhibits:
        if exhibit.place.drawn and exhibit.measured:
            for chart in experiments[exhibit.experiment].charts(exhibit, results):
                pictures = pictures_of(chart)
                write_pictures(pictures, folder / "figures", chart.stem)
                # The page's own tables have bars, which fit any screen and either theme.
                in_table = chart == bar_chart(exhibit) and exhibit.in_percent
                figures[exhibit.stem].append(Drawn(chart, pictures, in_table))
    page = page_of(results, exhibits, figures, tables, leaderboard)
    write_atomically(folder / PAGE_FILE, page)
