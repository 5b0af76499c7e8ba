from fastapi import APIRouter, Request, Response

from app.web.pages import render

router = APIRouter(include_in_schema=False)


@router.get("/docs")
def reference_page(request: Request) -> Response:
    return render(request, "reference/reference.html")
