"""Finds the people in a folder of photos on a Dask cluster, with MediaPipe's selfie_segmentation.tflite.

Usage: python dask_folder.py MODEL PHOTOS MASKS [SCHEDULER]

Without a scheduler's address it starts two workers on this machine. Workers need aclpy, but not the files.
"""

import io
import sys
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster, as_completed
from PIL import Image, ImageOps
from rich.progress import track

import aclpy as acl


def mask_of(data, model):
    """Runs on a worker, where the model has bound to that worker's own device."""
    photo = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    _, height, width, _ = model.inputs[0].shape
    pixels = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR), np.float32) / 255
    (person,) = model.run(pixels[None]).values()
    return Image.fromarray(np.rint(person[0, :, :, 0] * 255).astype(np.uint8)).resize(photo.size)


def map_folder(client, model, photos, masks):
    paths = sorted(path for path in photos.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    masks.mkdir(parents=True, exist_ok=True)
    # Sent once, so that each worker builds its kernels once and not for each photo.
    on_workers = client.scatter(model, broadcast=True, hash=False)
    jobs = {client.submit(mask_of, path.read_bytes(), on_workers, pure=False): path for path in paths}
    for job in track(as_completed(jobs), "Segmenting", total=len(paths)):
        job.result().save(masks / f"{jobs.pop(job).name}.png")
    print(f"Wrote {len(paths)} masks to {masks}")


if __name__ == "__main__":  # Workers are spawned, and import this file.
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    work = acl.load(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])
    if len(sys.argv) == 5:
        with Client(sys.argv[4]) as client:
            map_folder(client, *work)
    else:
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
            map_folder(cluster.get_client(), *work)
