"""The application: routes, the page and the samples, behind the gate."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from api import openapi, problems
from api.gate import Gate, check_declared_size
from api.routes import account, features, files, jobs, people, service, submit
from api.waiting import Waiting
from jobs.backend import Backend

_HERE = Path(__file__).parent


def create_app(backend: Backend, *, may_be_open: bool) -> FastAPI:
    """`may_be_open` allows requests without a key for as long as no key exists. Set it only on loopback."""
    app = FastAPIOffline(
        title="unmingle",
        version=version("unmingle"),
        description="Upload a recording of people talking over each other, and download one track per talker.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(check_declared_size)],
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.waiting = Waiting(backend.engine)
    app.add_middleware(Gate, backend=backend, may_be_open=may_be_open)
    # FastAPI would answer these two in its own way. All other errors reach the gate.
    app.add_exception_handler(HTTPException, problems.handle)
    app.add_exception_handler(RequestValidationError, problems.handle)

    for routes in (submit, jobs, files, people, account):
        app.include_router(routes.router, responses=problems.documented(401, 403, 422, 503))
    app.include_router(features.router)
    app.include_router(service.router)
    app.add_route("/docs", _docs, include_in_schema=False)
    app.add_route("/", lambda request: FileResponse(_HERE / "web" / "index.html"), include_in_schema=False)
    for folder in ("web", "samples"):
        app.mount(f"/{folder}", StaticFiles(directory=_HERE / folder, check_dir=False))
    app.openapi = cache(lambda: openapi.build(app))  # type: ignore[method-assign]
    return app


def _docs(_: Request) -> Response:
    """Its addresses are relative, so that it also works where a proxy serves us under a path."""
    return get_swagger_ui_html(
        title="unmingle",
        openapi_url="openapi.json",
        swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
        swagger_css_url="static-offline-docs/swagger-ui.css",
        swagger_favicon_url="web/favicon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )
