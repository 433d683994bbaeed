"""Writes small OpenDRIVE maps for tests, an element a line."""

from cmath import phase
from math import pi


def element(tag, *children, **attributes):
    opening = " ".join([tag, *(f'{name}="{value}"' for name, value in attributes.items())])
    return "\n".join([f"<{opening}>", *children, f"</{tag}>"]) if children else f"<{opening}/>"


def cubic(tag, a, b=0, c=0, d=0, **place):
    return element(tag, **(place or {"sOffset": 0}), a=a, b=b, c=c, d=d)


def geometry(shape="line", length=100, s=0, x=0, y=0, hdg=0, **attributes):
    return element("geometry", element(shape, **attributes), s=s, x=x, y=y, hdg=hdg, length=length)


def lane(lane_id, *children, width=3.5, type="driving", **attributes):
    """`width` is a number, the coefficients of a cubic, or None where the children give the outline."""
    if width is not None:
        children = (cubic("width", *(width if isinstance(width, tuple) else (width,))), *children)
    return element("lane", *children, id=lane_id, type=type, **attributes)


def section(*right, left=(), center=(), s=0, **attributes):
    groups = {"left": left, "center": (lane(0, *center, width=None, type="none"),), "right": right}
    return element(
        "laneSection", *(element(tag, *lanes) for tag, lanes in groups.items() if lanes), s=s, **attributes
    )


def road(*lanes, plan=None, length=100, id="1", junction="-1", more=(), **attributes):
    plan_view = element("planView", *(plan or [geometry(length=length)]))
    lanes = element("lanes", *(lanes or [section(lane(-1))]))
    return element("road", plan_view, lanes, *more, id=id, length=length, junction=junction, **attributes)


def link(predecessor=None, successor=None):
    """An id that starts with J is a junction's."""
    ends = {"predecessor": predecessor, "successor": successor}
    kinds = {
        tag: "junction" if str(other).startswith("J") else "road" for tag, other in ends.items() if other
    }
    return element(
        "link", *(element(tag, elementType=kind, elementId=ends[tag]) for tag, kind in kinds.items())
    )


def connection(incoming, onward, *lanes, direct=False):
    links = (element("laneLink", **{"from": start, "to": end}) for start, end in lanes)
    target = {"linkedRoad" if direct else "connectingRoad": onward}
    return element("connection", *links, incomingRoad=incoming, **target)


def signal(code, *lanes, s=95, orientation="+", id="9", tag="signal", **attributes):
    validities = (element("validity", fromLane=low, toLane=high) for low, high in lanes)
    return element(tag, *validities, type=code, s=s, t=-4, id=id, orientation=orientation, **attributes)


def straight(road_id, x, *lanes, y=0, length=100, ends=(), more=(), **attributes):
    """A road along the x axis."""
    plan = [geometry(length=length, x=x, y=y)]
    return road(*lanes, plan=plan, length=length, id=road_id, more=[link(*ends), *more], **attributes)


ARMS = {"W": 1, "N": -1j, "E": -1, "S": 1j}


def crossroads(rule="RHT", more=None, priorities=()):
    """Arms of 100 m that run towards the origin and end 10 m before it. The road "WN" leads from W to N."""
    more, own, elements, connections = more or {}, -1 if rule == "RHT" else 1, [], []
    for arm, inwards in ARMS.items():
        far, near = (
            {"x": (-d * inwards).real, "y": (-d * inwards).imag, "hdg": phase(inwards)} for d in (110, 10)
        )
        two_way, extras = section(lane(-1), left=[lane(1)]), [link(None, "J"), *more.get(arm, ())]
        elements.append(road(two_way, plan=[geometry(**far)], id=arm, rule=rule, more=extras))
        for other in (other for other in ARMS if other != arm):
            side, name = (-ARMS[other] / inwards).imag, arm + other
            length = 5 * pi if side else 20
            plan = [geometry("arc", length, curvature=side / 10, **near)]
            lanes = section(lane(-1)) if own < 0 else section(left=[lane(1)])
            extras = [link(arm, other), *more.get(name, ())]
            elements.append(
                road(lanes, plan=plan, length=length, id=name, junction="J", rule=rule, more=extras)
            )
            connections.append(connection(arm, name, (own, own)))
    ranks = (element("priority", high=high, low=low) for high, low in priorities)
    return [*elements, element("junction", *connections, *ranks, id="J")]


def document(*roads):
    return element("OpenDRIVE", element("header", revMajor=1, revMinor=8), *roads)


def varied():
    """A map with every kind of geometry and lane record."""
    mark = element("roadMark", sOffset=0, type="broken")
    arc = {"shape": "arc", "curvature": 0.01}
    return document(
        road(
            cubic("laneOffset", 0, 0.01, s=20),
            section(lane(-1, mark), lane(-2, width=(0, 0.1)), left=[lane(1)], center=[mark]),
            section(lane(-1), lane(-2, type="shoulder"), s=60, singleSide="true"),
            plan=[geometry(length=50), geometry(length=50, s=50, x=50, **arc)],
        ),
        road(plan=[geometry("spiral", curvStart=0, curvEnd=-0.02)], id="2", rule="LHT"),
        road(plan=[geometry("poly3", a=0, b=0, c=1e-3, d=-1e-6)], id="3"),
        road(
            section(lane(-1, cubic("border", -3.5, -0.01), width=None, direction="reversed")),
            plan=[
                geometry("paramPoly3", aU=0, bU=90, cU=10, dU=0, aV=0, bV=0, cV=5, dV=0, pRange="normalized")
            ],
            id="4",
        ),
    )


PUBLIC_MAPS = (
    *("alks_road_different_curvatures", "Ex_Entry_Exit", "Ex_Line-Spiral-Arc", "Town01", "Town04"),
    *("curves_elevation", "e6mini", "fabriksgatan_traffic_lights", "simple_3way_intersection_lht"),
    *("two_plus_one", "X-Intersection_NCAP", "velodrome", "road_lane_border_overlap_with_inner_lanes_valid"),
)
