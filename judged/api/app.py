"""Serves the API's routes."""

from functools import partial

from aiohttp import web

from judged.api import accounts, clics, contests, courses, fleet, images, problems, status, submissions
from judged.http.calls import SERVICES, Call, Route, json_response

ROUTES = (
    *submissions.route,
    *problems.route,
    *images.route,
    *contests.route,
    *courses.route,
    *accounts.route,
    *status.route,
    *fleet.route,
)


def add_api(app: web.Application) -> web.Application:
    for route in ROUTES:
        app.router.add_route(route.method, route.path, partial(_serve, route))
    for route in clics.route:
        app.router.add_route(route.method, route.path, partial(clics.serve, route))
    return app


async def _serve(route: Route, request: web.Request) -> web.StreamResponse:
    account = route.caller(await accounts.identify(request))
    answer = await route.handler(Call(request, request.app[SERVICES], account))
    return answer if isinstance(answer, web.StreamResponse) else json_response(answer, route.status)
