"""Builds and runs the images with Podman, on the base image that .ci/container-tools makes."""

import os
import shutil

from harness.needs import needs
from tests.support.tools import tool

BASE, REPOSITORY, TAG = "localhost/fourtell-test-base", "localhost/fourtell-test", "latest"


def podman(*arguments, check=True):
    return tool("podman", *arguments, check=check)


def image_name(image):
    return f"{REPOSITORY}-{image}".removesuffix("-all") + f":{TAG}"


def build_images():
    has_base = shutil.which("podman") and podman("image", "exists", BASE, check=False).returncode == 0
    needs(has_base and os.geteuid() == 0, "root, Podman and a base image; run .ci/container-tools")
    # A chroot needs no network of its own, which a CI job may be unable to make.
    options = f"--isolation=chroot --layers --pull=never --build-arg=PYTHON_IMAGE={BASE}"
    tool("make", "images", "ENGINE=podman", f"REPOSITORY={REPOSITORY}", f"TAG={TAG}", f"ARGS={options}")


def run_command(image, arguments, options=()):
    """The container shares this machine's network, and a read-only one has no writable folder but its volumes."""
    # crun does not support every cgroup layout, and Podman's own limits may be above the machine's.
    portable = ["--runtime=runc", "--ulimit=nofile=4096", "--ulimit=nproc=4096"]
    plain = ["--rm", "--pull=never", "--network=host", "--read-only-tmpfs=false"]
    return [shutil.which("podman"), "run", *portable, *plain, *options, image, *arguments]
