from fastapi import APIRouter

from app.web.machines import api, pages

router = APIRouter()
router.include_router(api.router)
router.include_router(pages.router)
