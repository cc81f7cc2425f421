"""A Polygon testset's points, groups and dependencies, as the model's tree."""

import heapq
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from judged.packages.model import Group, Test
from judged.packages.polygon.manifest import MANIFEST
from judged.packages.reader import Reader
from judged.packages.settings import SettingsFile


def build_groups(reader: Reader, testset: Element, tests: list[tuple[Test, Element]]) -> tuple[Group, bool]:
    """The root, and whether the problem is scored."""
    declared = {element.get("name", ""): element for element in testset.findall("groups/group")}
    if not any(
        _points(reader, element) for element in [*declared.values(), *(element for _, element in tests)]
    ):
        return Group(name="", children=tuple(test for test, _ in tests)), False
    members: dict[str, list[tuple[Test, Fraction]]] = {}
    for test, element in tests:
        members.setdefault(element.get("group", ""), []).append((test, _points(reader, element)))
    needs = {name: _dependencies(reader, declared.get(name), members) for name in members}
    children: list[Group | Test] = []
    total = Fraction(0)
    for name in _ordered(reader, needs):
        group = _group(reader, name, declared.get(name, Element("group")), members[name])
        total += Fraction(group.max_score or 0)
        children += [replace(group, requires=tuple(map(_name, needs[name])))] if name else group.children
    return Group(name="", children=tuple(children), stop_at_failure=False, max_score=str(total)), True


def _name(group: str) -> str:
    return f"group {group}"


def _points(reader: Reader, element: Element) -> Fraction:
    return SettingsFile(reader, MANIFEST, element.attrib).number("points")


def _group(reader: Reader, name: str, element: Element, members: list[tuple[Test, Fraction]]) -> Group:
    policy = SettingsFile(reader, MANIFEST, element.attrib).choice(
        "points-policy", "each-test", "complete-group"
    )
    stated, summed = _points(reader, element), sum(points for _, points in members)
    if policy == "complete-group":
        # The group's points are often repeated on its tests, so they are never added together.
        tests = tuple(test for test, _ in members)
        return Group(
            name=_name(name), children=tests, score_rule="all_or_nothing", max_score=str(stated or summed)
        )
    share = 0 if summed else stated / len(members)
    tests = tuple(
        replace(test, accept_score=str(own + share), checker_score="bounded") for test, own in members
    )
    return Group(name=_name(name), children=tests, stop_at_failure=False, max_score=str(summed or stated))


def _dependencies(
    reader: Reader, element: Element | None, groups: dict[str, list[tuple[Test, Fraction]]]
) -> list[str]:
    found = [] if element is None else element.findall("dependencies/dependency")
    names = [dependency.get("group", "") for dependency in found]
    for name in names:
        if not name or name not in groups:
            raise reader.refusal(MANIFEST, f"a group depends on {name!r}, which has no tests")
    return names


def _ordered(reader: Reader, needs: dict[str, list[str]]) -> list[str]:
    """The order of the tests, except that a group comes after those that it depends on."""
    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError:
        raise reader.refusal(MANIFEST, "its groups depend on each other in a circle") from None
    places = {name: place for place, name in enumerate(needs)}
    ready: list[tuple[int, str]] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (places[name], name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order
