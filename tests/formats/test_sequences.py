import json
import shutil

import numpy as np
import pytest
from PIL import Image as Pillow

from roadtest import InputError
from roadtest.perception import read_sequence, write_sequence
from roadtest.perception.cuboids import cuboids, image_boxes, overlaps, within
from tests.perception.percept_scenes import RIG, sequence


def points_in_labels(sample):
    return np.array([within(sample.frame.points, box[None], 0).sum() for box in cuboids(sample.truth)])


def test_argoverse_boxes_hold_the_points_that_the_labels_count(data):
    samples = list(read_sequence(data / "drives" / "argoverse2"))
    assert [round(own.frame.time, 3) for own in samples] == [0, 0.1]
    for sample in samples:
        assert np.abs(points_in_labels(sample) - sample.truth["points"]).max() <= 2
    assert np.allclose(samples[0].frame.pose[:2, 3], [5224, 2385], atol=30)


def test_nuscenes_boxes_hold_their_points_and_project_to_the_published_image_boxes(data):
    (sample,) = read_sequence(data / "sensors" / "nuscenes-keyframe")
    assert points_in_labels(sample).sum() == pytest.approx(sample.truth["points"].sum(), rel=0.12)
    info = json.loads((data / "sensors" / "nuscenes-keyframe" / "info.json").read_text())["data_list"][0]
    published = np.array([own["bbox"] for own in info["cam_instances"]["CAM_FRONT"]])
    assert (
        np.median(overlaps(published, image_boxes(sample.truth, sample.frame.readings["CAM_FRONT"])).max(1))
        > 0.6
    )


def test_kitti_boxes_project_to_their_own_image_boxes(data):
    (sample,) = read_sequence(data / "sensors" / "kitti-labelled")
    labelled = np.column_stack([sample.truth[name] for name in ("left", "top", "right", "bottom")])[:3]
    assert (
        np.diag(overlaps(labelled, image_boxes(sample.truth, sample.frame.readings["camera"]))).min() > 0.85
    )
    assert 60 <= len(np.unique(sample.frame.readings["lidar"].extra["beam"])) <= 70


def test_kittis_tracking_and_raw_layouts_agree_with_its_object_layout(data, tmp_path):
    source = data / "sensors" / "kitti-labelled"
    (expected,) = read_sequence(source)
    lines = dict(own.split(": ") for own in (source / "calib/000001.txt").read_text().split("\n") if own)
    lens, rectifying, rigid = (
        lines["P2"],
        lines["R0_rect"],
        np.reshape(lines["Tr_velo_to_cam"].split(), (3, 4)),
    )
    x, y, z = cuboids(expected.truth)[0, :3] - [0, 0, 1.73 + 2.85 / 2]
    pose = f"<item><tx>{x}</tx><ty>{y}</ty><tz>{z}</tz><rz>0</rz></item>"
    truck = "<objectType>Truck</objectType><h>2.85</h><w>2.63</w><l>12.34</l><first_frame>1</first_frame>"
    fixes = ["49 8 110 0 0 1.5707963", "49.0001 8 110 0 0 1.5707963"]
    files = {
        "t/calib/0003.txt": f"P2: {lens}\nR_rect {rectifying}\nTr_velo_cam {lines['Tr_velo_to_cam']}",
        "t/label_02/0003.txt": "1 7 " + (source / "label_2/000001.txt").read_text().split("\n")[0],
        "t/oxts/0003.txt": "\n".join(fixes),
        "r/calib_cam_to_cam.txt": f"calib_time: 09-Jan-2012\nP_rect_02: {lens}\nR_rect_00: {rectifying}",
        "r/calib_velo_to_cam.txt": f"R: {' '.join(rigid[:, :3].ravel())}\nT: {' '.join(rigid[:, 3])}",
        "r/d/velodyne_points/timestamps.txt": "2011-09-26 13:02:25.951199337\n2011-09-26 13:02:26.054281661",
        "r/d/tracklet_labels.xml": f"<a><tracklets><item>{truck}<poses>{pose}</poses></item></tracklets></a>",
    } | {f"r/d/oxts/data/000000000{number}.txt": fix for number, fix in enumerate(fixes)}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for folder, own in {
        "t/velodyne/0003": "velodyne/000001.bin",
        "t/velodyne/0004": "velodyne/000001.bin",
        "t/image_02/0003": "image_2/000001.png",
        "r/d/velodyne_points/data": "velodyne/000001.bin",
        "r/d/image_02/data": "image_2/000001.png",
    }.items():
        (tmp_path / folder).mkdir(parents=True)
        for number in range(2):
            (tmp_path / folder / f"00000{number}{own[-4:]}").symlink_to(source / own)
    with pytest.raises(InputError, match="2 sequences"):
        read_sequence(tmp_path / "t")
    for read, period in (
        (read_sequence(tmp_path / "t", "0003"), 0.1),
        (read_sequence(tmp_path / "t/velodyne/0003"), 0.1),
        (read_sequence(tmp_path / "r/d"), 0.103082324),
    ):
        first, second = read
        assert first.truth == {} and second.frame.time == period
        assert np.allclose(cuboids(second.truth)[0, :6], cuboids(expected.truth)[0, :6])
        assert np.allclose(read.rig["camera"].mounting, expected.frame.rig["camera"].mounting)
        assert np.allclose(
            (np.linalg.inv(first.frame.pose) @ second.frame.pose)[:3, 3], [11.13, 0, 0], atol=0.01
        )


def test_nuscenes_tables_give_the_same_as_its_list_of_frames(data, tmp_path):
    folder = data / "sensors" / "nuscenes-keyframe"
    (expected,) = read_sequence(folder)
    tables = shutil.copytree(
        data / "perception/nuscenes/tables", tmp_path / "v1.0-mini", copy_function=shutil.copyfile
    )
    tables.chmod(0o755)
    channels = {own["token"]: own["channel"] for own in json.loads((tables / "sensor.json").read_text())}
    mountings = {}
    for own in json.loads((tables / "calibrated_sensor.json").read_text()):
        mountings.setdefault(channels[own["sensor_token"]], own["token"])
    (tmp_path / "sweep.pcd.bin").symlink_to(next(folder.glob("*.bin")))
    head = (
        "FIELDS x y z rcs vx_comp vy_comp invalid_state\nSIZE 4 4 4 4 4 4 1\nTYPE F F F F F F "
        "I\nPOINTS 2\nDATA binary\n"
    )
    returns = np.array([(10, 0, 0, 20, 3, 0, 0), (5, 0, 0, 0, 0, 0, 1)], "<f4," * 6 + "i1")
    (tmp_path / "radar.pcd").write_bytes(head.encode() + returns.tobytes() + b"\n")
    common = {
        "sample_token": "ca9a282c9e77460f8360f564131a8af5",
        "ego_pose_token": "p",
        "is_key_frame": True,
        "timestamp": 1532402927647951,
    }
    files = {"LIDAR_TOP": "sweep.pcd.bin", "RADAR_FRONT": "radar.pcd", "CAM_FRONT": "absent.jpg"}
    category = json.loads((tables / "category.json").read_text())[0]
    for name, rows in {
        "sample_data": [
            common | {"calibrated_sensor_token": mountings[own], "filename": files[own]} for own in files
        ],
        "ego_pose": [
            {"token": "p", "translation": [100.0, 200.0, 0.0], "rotation": [0.5**0.5, 0.0, 0.0, 0.5**0.5]}
        ],
        "instance": [{"token": "i", "category_token": category["token"]}],
        "sample_annotation": [
            common
            | {
                "instance_token": "i",
                "translation": [97.0, 210.0, 1.0],
                "size": [2.0, 4.0, 1.5],
                "rotation": [1.0, 0.0, 0.0, 0.0],
                "num_lidar_pts": 9,
            }
        ],
    }.items():
        (tables / f"{name}.json").write_text(json.dumps(rows))
    read = read_sequence(tmp_path, "scene-0061")
    (sample,) = read
    assert np.allclose(sample.frame.points, expected.frame.points, atol=1e-3) and "CAM_FRONT" in read.notes[0]
    assert np.allclose(cuboids(sample.truth), [[10, 3, 1, 4, 2, 1.5, -np.pi / 2]])
    assert np.allclose(sample.frame.readings["RADAR_FRONT"].points, [[13.412, 0.035, 0.5, 0.5]], atol=1e-3)


def test_a_written_sequence_reads_back(tmp_path):
    written = sequence(3, RIG)
    write_sequence(written, tmp_path / "own")
    for before, after in zip(written, read_sequence(tmp_path / "own"), strict=True):
        assert np.allclose(before.frame.points, after.frame.points, atol=1e-5)
        assert np.array_equal(before.frame.image, after.frame.image) and before.frame.time == after.frame.time
        assert np.allclose(cuboids(before.truth), cuboids(after.truth))
        assert np.allclose(cuboids(before.truth), cuboids(after.frame.readings["list"].objects))
        assert all(np.allclose(own.mounting, after.frame.rig[name].mounting) for name, own in RIG.items())
    with pytest.raises(InputError, match="there already"):
        write_sequence(written, tmp_path / "own")


@pytest.fixture
def bag(tmp_path):
    """Three sweeps, each with an image 2 ms later and a label in the map, while the ego drives north."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.LATEST)
    for name, text in {
        "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
        "ObjectHypothesis": "string class_id\nfloat64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis",
        "Detection3D": "ObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
        "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
    }.items():
        store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    kinds = {
        name.rpartition("/")[2]: own for name, own in store.types.items() if not name.startswith("shape")
    }

    def new(kind, *fields):
        return kinds[kind](*fields)

    def header(frame):
        return new("Header", new("Time", 0, 0), frame)

    def link(parent, child, place, turn):
        return new(
            "TransformStamped",
            header(parent),
            child,
            new("Transform", new("Vector3", *place), new("Quaternion", *turn)),
        )

    left = (0, 0, 0.5**0.5, 0.5**0.5)
    fields = [
        new("PointField", name, 4 * place, 7, 1) for place, name in enumerate(("x", "y", "z", "intensity"))
    ]
    rows = np.float32([[0, -9, -2, 51, 0], [np.nan, 0, 0, 0, 0]]).view(np.uint8).ravel()
    box = new(
        "BoundingBox3D",
        new("Pose", new("Point", -2, 30, 1), new("Quaternion", *left)),
        new("Vector3", 4, 2, 1.5),
    )
    label = new("Detection3D", [new("ObjectHypothesisWithPose", new("ObjectHypothesis", "car", 1))], box, "7")
    mountings = [
        link("base_link", "top", (1, 0, 2), left),
        link("base_link", "eye", (2, 0, 1), (-0.5, 0.5, -0.5, 0.5)),
    ]
    sent = [("/tf_static", 0, new("TFMessage", mountings))]
    for time in (0, 100, 200):
        sent += [
            ("/tf", time, new("TFMessage", [link("map", "base_link", (0, time / 100, 0), left)])),
            ("/points", time, new("PointCloud2", header("top"), 1, 2, fields, False, 20, 40, rows, False)),
            ("/ground_truth", time, new("Detection3DArray", header("map"), [label])),
            ("/image", time + 2, new("Image", header("eye"), 1, 1, "bgr8", 0, 4, np.uint8([time, 2, 3, 0]))),
        ]
    with Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        topics = {topic: own.__msgtype__ for topic, _, own in sent}
        connections = {
            topic: writer.add_connection(topic, kind, typestore=store) for topic, kind in topics.items()
        }
        for topic, time, message in sent:
            writer.write(
                connections[topic], 10**18 + time * 10**6, store.serialize_cdr(message, topics[topic])
            )
    return next((tmp_path / "bag").glob("*.mcap"))


def test_mcap_is_read_with_its_transforms(bag, write):
    read = read_sequence(bag)
    assert {name: own.kind for name, own in read.rig.items()} == {"points": "lidar", "image": "camera"}
    assert len(read) == len(list(read)) == 3 and not read.notes
    for number, sample in enumerate(list(read)):
        assert np.allclose(sample.frame.points, [[10, 0, 0, 0.2]], atol=1e-5)
        assert sample.frame.image.tolist() == [[[3, 2, 100 * number]]] and sample.frame.time == number / 10
        assert np.allclose(cuboids(sample.truth), [[30 - number, 2, 1, 4, 2, 1.5, 0]])
    rig = write("rig.toml", '[sensors.roof]\nkind = "lidar"\nsource = "/points"\nposition = [0, 0, "250cm"]')
    assert np.allclose(next(iter(read_sequence(bag, rig=rig))).frame.points, [[0, -9, 0.5, 0.2]])
    bag.write_bytes(bag.read_bytes()[:-200])
    with pytest.raises(InputError, match="cannot read"):
        read_sequence(bag)


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        ('[sensors.a]\nkind = "camera"\nsorce = "."', r"(?s)rig.toml:3.*Did you mean 'source'"),
        ('[sensors.a]\nkind = "sonar"\nsource = "."', "rig.toml:2"),
        ('[sensors.a]\nkind = "camera"\nsource = "."\nposition = ["1s", 0, 0]', "rig.toml:4"),
        ('[sensors.a]\nkind = "lidar"\nsource = "."', "no .bin or .npy file"),
        ('[sensors.a]\nkind = "objects"\nsource = "gaps.csv"', "gaps.csv:3: this object has no place"),
        (
            'labels = "labels.csv"\n[sensors.a]\nkind = "camera"\nsource = "."',
            "no label has the time of a frame",
        ),
    ],
)
def test_bad_rigs(write, tmp_path, rig, words):
    Pillow.new("RGB", (4, 4)).save(tmp_path / "0.png")
    write("labels.csv", "time,x,y\n55,1,2\n")
    write("gaps.csv", "time,x,y\n0,1,2\n0,,2\n")
    with pytest.raises(InputError, match=words):
        read_sequence(write("rig.toml", rig))


def test_labels_with_only_an_image_box_are_written_too(data, tmp_path):
    written = read_sequence(data / "sensors" / "kitti-labelled")
    write_sequence(written, tmp_path / "own")
    ((before, after),) = zip(written, read_sequence(tmp_path / "own"), strict=True)
    assert "DontCare" in after.truth["class"] and np.allclose(before.truth["left"], after.truth["left"])
