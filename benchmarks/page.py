"""The page, in Chromium with a fake camera: python benchmarks/page.py ROW WORK_FOLDER

Everybody before that camera is a twin, except in the street photos.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import pandas as pd
from browser import LISTENER, app_server, examined, launch, running, static_server, type_measures
from common import at_phone_size, data, encode, show, twins
from cyclopts import App
from playwright.sync_api import Page, expect, sync_playwright
from videos import ARMS_DOWN, LAPTOP, PHONE, Set, write_video

from shapednet_tf import Predictor, Run
from shapednet_tf.app.sites import page_site
from shapednet_tf.images.photos import read_photo
from shapednet_tf.prediction.tables import predict_exams
from shapednet_tf.schema.inputs import USUAL_INPUTS
from shapednet_tf.twins import draw_people, photograph
from shapednet_tf.twins.population import after_weight_loss

app = App()
Where = Literal["app", "web"]
SEED = 4_400
expect.set_options(timeout=120_000)


def measures_of(person: Any) -> dict[str, Any]:
    return {name: person[name] for name in USUAL_INPUTS}


@contextmanager
def opened(work: Path, where: Where, video: Path | None = None) -> Iterator[Page]:
    if where == "web" and not (work / "web/1").exists():
        Run("ready").export(work / "web", "web")
    server = app_server(page_site(Predictor("ready"))) if where == "app" else static_server(work / "web/1")
    with (
        running(server) as url,
        sync_playwright() as playwright,
        launch(playwright, video).new_page() as page,
    ):
        page.add_init_script(LISTENER)
        page.on("pageerror", lambda error: print("Error in the page:", error))
        page.goto(url)
        if where == "web":
            expect(page.locator("#loading")).to_contain_text("offline too")
        yield page


def frames_a_second(page: Page) -> float:
    """Without the pauses in which the camera starts and the two photos are checked."""
    return 1000 / float(np.sort(np.diff(page.evaluate("drawn")))[:-3].mean())


@app.command
def guided(work: Path, where: Where = "app", count: int = 3, seconds: float = 3) -> None:
    """A twin walks in, stands too near, with arms down, then rightly, and turns."""
    for number, person in enumerate(draw_people(count, seed=SEED).to_dict("records")):
        scenes = Set(person, PHONE if number % 3 == 2 else LAPTOP, number).exam(seconds)
        with opened(work, where, write_video(scenes, work / "exam.y4m")) as page:
            type_measures(page, person)
            page.click("#take")
            page.get_by_role("button", name="Finish").click(timeout=120_000)
            expect(page.locator("#estimate")).not_to_be_empty()
            shown, saved = page.evaluate("shown"), list[Path]()
            page.on("download", lambda file: saved.append(file.path()))  # noqa: B023
            page.click("#save-photos")
            page.wait_for_timeout(1500)
            ready = Predictor("ready")
            record = ready.predict_person([path.read_bytes() for path in saved], measures_of(person))
            print(", ".join(f"{text} ({(at - shown[0][1]) / 1000:.1f} s)" for text, at in shown))
            figures = {"page": float(page.inner_text("#estimate")), "predict": record["body_fat_pct"]}
            show(f"  {len(saved)} photos", figures | {"frames a second": frames_a_second(page)})


@app.command
def nothing(work: Path, streets: int = 20) -> None:
    """An empty room, two people, and people in the street, each for longer than the countdown."""
    sets = [
        Set(person, seed=number) for number, person in enumerate(draw_people(3, seed=SEED).to_dict("records"))
    ]
    street = pd.read_csv(data("street_people/index.csv")).query("split == 'test'")["photo"][:streets]
    videos = {
        "Empty rooms": [each.frame(None) for each in sets],
        "Two people": [
            each.frame(places_m=[(-0.5, 0), (0.5, depth)])
            for each, depth in zip(sets, (0, 0.3, -0.2), strict=True)
        ],
        "Street photos": [
            cv2.resize(read_photo(data("street_people") / photo).pixels, (426, 640)) for photo in street
        ],
    }
    for name, pictures in videos.items():
        with opened(
            work, "app", write_video([(picture, 6) for picture in pictures], work / "wrong.y4m")
        ) as page:
            page.click("#take")
            page.wait_for_timeout(6000 * len(pictures))
            print(
                f"{name}: {page.locator('figure').count()} taken.",
                pd.Series([text for text, _ in page.evaluate("shown")]).value_counts().to_dict(),
            )


@app.command
def landscape(work: Path, count: int = 50) -> None:
    """A laptop's 720p camera against a phone's portrait photo, of the same twin in the same pose."""
    ready, found = Predictor("ready"), []
    for number, person in enumerate(draw_people(count, seed=SEED + 1).to_dict("records")):
        exams = (
            ready.predict_person(
                [encode(Set(person, size, number).frame(view)) for view in ("front", "left")],
                measures_of(person),
            )
            for size in (LAPTOP, (1080, 1440))
        )
        found.append([exam["waist_cm"] for exam in exams])
    waists = pd.DataFrame(found, columns=["laptop", "phone"], dtype=float)
    gaps = waists["laptop"] - waists["phone"]
    show(
        "Waist", {"mean size of the gap": gaps.abs().mean(), "bias": gaps.mean(), "largest": gaps.abs().max()}
    )
    print("Answered:", waists.count().to_dict())


def wrong_photos(count: int) -> Iterator[bytes]:
    """Real photos that are off the protocol or not of one person, spoiled twins, and broken files."""
    scene = Set(draw_people(1, seed=SEED).iloc[0].to_dict(), PHONE)
    good = scene.frame()
    spoiled = [
        good[:900],
        good[::-1],
        good // 8,
        cv2.blur(good, (25, 25)),
        good[::6, ::6],
        scene.frame(stance=ARMS_DOWN),
        scene.frame("back"),
    ]
    made = [*map(encode, spoiled), encode(good)[:20_000], b"notes", b""]
    folders = ("home_photos/photos", "street_people", "coco_people")
    real = [sorted(path for path in data(folder).rglob("*.jpg"))[::-1][:count] for folder in folders]
    yield from (made + [path.read_bytes() for each in zip(*real, strict=False) for path in each])[:count]


@app.command
def parity(work: Path, count: int = 50) -> None:
    """The static site against `predict`, on exams of twins and of BodyM's people, and on wrong photos."""
    table = twins(
        work / "parity",
        count=count // 2,
        seed=SEED,
        scene="varied",
        views=("front", "left"),
        size=(720, 1280),
    ).table
    exams = [(list(its["path"]), measures_of(its.iloc[0])) for _, its in table.groupby("subject_id")]
    exams = [
        (at_phone_size(paths, work / "parity/large") if n % 3 == 0 else paths, given)
        for n, (paths, given) in enumerate(exams)
    ]
    for row in (
        pd.read_csv(data("bodym/repeats.csv"))
        .drop_duplicates("subject_id")[: count - len(exams)]
        .to_dict("records")
    ):
        exams.append(
            ([data("bodym") / row[view] for view in ("front", "side")], measures_of(row | {"age": 35}))
        )
    cases = [([Path(path).read_bytes() for path in paths], given) for paths, given in exams]
    cases += [([photo], exams[0][1]) for photo in wrong_photos(count)]
    ready, gaps, statuses, requests = Predictor("ready"), [], [], []
    with opened(work, "web") as page:
        page.context.on("request", lambda request: requests.append(request.url))
        page.context.set_offline(True)
        for photos, given in cases:
            ours = ready.predict_person(photos, given)
            theirs = examined(page, photos, given)
            statuses.append((ours.status, theirs["status"]))
            gaps.append({name: abs(theirs[name] - ours[name]) for name in ours.estimates if name in theirs})
    print(
        pd.Series(statuses).value_counts().to_string(), f"Requests after loading: {len(requests)}", sep="\n"
    )
    show("Largest gap", dict(pd.DataFrame(gaps).max()))


@app.command
def station(work: Path, count: int = 20) -> None:
    """People through `app --collect`, which is killed as it files one of them; then `assemble` and `fit`."""
    table = twins(
        work / "station-twins", count=count, seed=SEED, views=("front", "left"), size=(720, 1280)
    ).table
    command = [sys.executable, "-m", "shapednet_tf"]

    def start() -> subprocess.Popen[str]:
        started = subprocess.Popen(
            [*command, "app", "--collect", work / "station", "--port", "7871"],
            stdout=subprocess.PIPE,
            text=True,
        )
        assert started.stdout and started.stdout.readline()
        return started

    server = start()
    with sync_playwright() as playwright, launch(playwright).new_page() as page:
        page.goto("http://127.0.0.1:7871")
        for number, (person, rows) in enumerate(table.groupby("subject_id")):
            page.fill("[name=subject_id]", str(person))
            type_measures(page, rows.iloc[0])
            page.set_input_files("#file", list(rows["path"]))
            page.click("#file-exam")
            if number == count // 2:
                while not list((work / "station/photos").glob(".partial-*/*.jpg")):
                    time.sleep(0.001)
                server.kill()
                expect(page.locator("#filed")).to_contain_text("Not filed")
                server = start()
                page.click("#file-exam")
            expect(page.locator("#filed")).to_contain_text(f"Filed {person}")
        page.screenshot(path=work / "station.png")
    server.kill()
    scans = table.drop_duplicates("subject_id")[["subject_id", "body_fat_pct"]].sample(frac=1, random_state=0)
    scans.assign(scan_date=time.strftime("%Y-%m-%d")).to_csv(work / "scans.csv", index=False)
    subprocess.run(
        [*command, "assemble", work / "station", work / "scans.csv", "--out", work / "collected.csv"],
        check=True,
    )
    pairs = pd.read_csv(work / "collected.csv").merge(
        table, on=["subject_id", "view"], suffixes=("", "_true")
    )
    same_values = all(
        pairs[name].equals(pairs[f"{name}_true"].astype(pairs[name].dtype))
        for name in (*USUAL_INPUTS, "body_fat_pct")
    )
    # Below the head, a filed photo is its own person's but for the JPEG's noise.
    pixels = [
        np.abs(read_photo(work / a).pixels[500:] - read_photo(b).pixels[500:].astype(int)).mean()
        for a, b in zip(pairs["photo"], pairs["path"], strict=True)
    ]
    show(
        "Assembled", {"photos": len(pairs), "same values": same_values, "largest gap in levels": max(pixels)}
    )
    subprocess.run(
        [*command, "fit", work / "collected.csv", "--views", "front,side", "--out", work / "collected"],
        check=True,
    )


@app.command
def change(work: Path, model: str = "ready", count: int = 60) -> None:
    """Who is told of a real change: twins who lost nothing or a tenth, and BodyM's repeats."""
    people, predictor = draw_people(count, seed=SEED + 2), Predictor(model)
    if not (path := work / "change/cohort.csv").exists():
        # A weight differs from day to day, and so does a height as it is measured.
        rng = np.random.default_rng(SEED)
        visits = {1: people, 2: people, 3: after_weight_loss(people, 10, least_pct=10)}
        rows = []
        for (visit, table), view in product(visits.items(), ("front", "left")):
            for person in table.to_dict("records"):
                photo = photograph(person, shot=visit, scene="varied", view=view, size=(540, 960))
                (file := path.parent / f"{person['subject_id']}_{visit}_{view}.jpg").parent.mkdir(
                    exist_ok=True
                )
                file.write_bytes(encode(photo.pixels))
                rows.append(person | {"photo": file.name, "visit": visit, "view": view})
        table = pd.DataFrame(rows)
        exam = table.groupby(["subject_id", "visit"]).ngroup()
        table[["height_cm", "weight_kg"]] += rng.normal(0, 0.5, (exam.nunique(), 2))[exam].round(1)
        table.to_csv(path, index=False)
    real = pd.read_csv(data("bodym/repeats.csv")).groupby("subject_id").head(2)
    real = real.assign(visit=real.groupby("subject_id").cumcount() + 1)
    paths = {
        name: [data("bodym") / photo for photo in real[view]]
        for name, view in (("photo", "front"), ("side_photo", "side"))
    }
    real.assign(**paths).to_csv(work / "change/bodym.csv", index=False)
    names = {
        ("cohort", "2"): "Twins, unchanged",
        ("cohort", "3"): "Twins, a tenth lighter",
        ("bodym", "2"): "BodyM, unchanged",
    }
    answers = {table: predict_exams(predictor, work / f"change/{table}.csv") for table in ("cohort", "bodym")}
    for (table, visit), name in names.items():
        told = pd.DataFrame(
            {quantity: its.beyond_noise for quantity, its in exam.changes.items()}
            for exam in answers[table]
            if exam["visit"] == visit and exam.changes
        )
        show(
            f"{name}, {len(told)} compared",
            dict(told.filter(predictor.targets).mean()) | {"any": told.any(axis=1).mean()},
        )


if __name__ == "__main__":
    app()
