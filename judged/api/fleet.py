"""The endpoints of the fleet."""

from judged.http.calls import Call, Routes
from judged.schema.fleet import Invitation, MachineList, MachineView, NatsPermissions, NewMachine

route = Routes()


@route("GET /v1/fleet")
async def machines(call: Call) -> MachineList:
    return call.services.fleet.listing(call.account)


@route("POST /v1/fleet")
async def invite(call: Call) -> Invitation:
    return await call.services.fleet.invite(call.account, await call.body(NewMachine))


@route("GET /v1/fleet/permissions")
async def nats_permissions(call: Call) -> NatsPermissions:
    return call.services.fleet.nats_permissions(call.account)


@route("POST /v1/fleet/{name}/drain")
async def drain(call: Call) -> MachineView:
    return await call.services.fleet.change(call.account, call.part("name"), "drain")


@route("POST /v1/fleet/{name}/resume")
async def resume(call: Call) -> MachineView:
    return await call.services.fleet.change(call.account, call.part("name"), "resume")


@route("POST /v1/fleet/{name}/accept")
async def accept(call: Call) -> MachineView:
    return await call.services.fleet.change(call.account, call.part("name"), "accept")


@route("POST /v1/fleet/{name}/revoke")
async def revoke(call: Call) -> MachineView:
    return await call.services.fleet.change(call.account, call.part("name"), "revoke")
