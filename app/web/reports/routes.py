import mimetypes

from fastapi import APIRouter, HTTPException, Response

from app.experiment.folder import kept_reports
from app.web.language import N_
from app.web.public import ThePublic
from app.web.site import TheSite

router = APIRouter(include_in_schema=False)

# A report's page has its styles and figures inside it, and no script.
_ITS_OWN_POLICY = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


@router.get("/experiments")
def experiments_page(public: ThePublic) -> Response:
    return public.page("reports/list.html", None, reports=kept_reports(public.site.home).values())


@router.get("/files/reports/{name}/{file}")
def report_file(site: TheSite, name: str, file: str) -> Response:
    report = kept_reports(site.home).get(name)
    if (path := report.files().get(file) if report else None) is None:
        raise HTTPException(404, N_("There is no such file."))
    return Response(
        path.read_bytes(), headers=_ITS_OWN_POLICY, media_type=mimetypes.guess_type(file)[0] or "text/plain"
    )
