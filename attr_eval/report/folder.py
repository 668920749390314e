"""Write everything that people read into a run's folder."""

from pathlib import Path

from attr_eval.core.run import Run
from attr_eval.figures.charts import pictures_of, write_pictures
from attr_eval.report.comparison import comparison_markdown
from attr_eval.report.gallery import Thumbnails
from attr_eval.report.layout import exhibits_of, experiments_of
from attr_eval.report.page import page_of
from attr_eval.report.tables import table_files
from attr_eval.results.files import THUMBNAILS
from attr_eval.results.tasks import Results
from attr_eval.storage.files import write_atomically

PAGE_FILE, COMPARISON_FILE = "report.html", "comparison.md"


def write_reports(run: Run, folder: Path) -> None:
    """The page shows those of the run's thumbnails that `folder` already holds."""
    results = Results(run)
    exhibits = exhibits_of(results)
    for name, text in table_files(exhibits):
        write_atomically(folder / "tables" / name, text)
    if run.comparison:
        text = comparison_markdown(run.comparison, results.custom)
        write_atomically(folder / COMPARISON_FILE, text)

    experiments = experiments_of(run)
    figures: dict[str, list[tuple[str, bytes]]] = {}
    for exhibit in exhibits:
        if exhibit.place.drawn and exhibit.measured:
            for chart in experiments[exhibit.experiment].charts(exhibit, results):
                pictures = pictures_of(chart)
                write_pictures(pictures, folder / "figures", chart.stem)
                figures.setdefault(exhibit.stem, []).append((chart.caption, pictures.png))
    page = page_of(results, exhibits, figures, Thumbnails(folder / THUMBNAILS))
    write_atomically(folder / PAGE_FILE, page)
