"""Runs the chart's pods on this machine, as local processes or as containers."""

import re
import socket
import subprocess
from contextlib import ExitStack
from uuid import uuid4

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc

from harness.confined.sitecustomize import image_for
from harness.processes import COMMAND, environment, free_port, running, wait_for
from harness.triton import installed_triton
from tests.deploy.podman import podman, run_command

PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


def pods_of(documents):
    """The pod that each Deployment, Job and CronJob would make."""
    for document in documents:
        spec = document.get("spec", {})
        if template := spec.get("jobTemplate", document).get("spec", {}).get("template"):
            metadata = {"name": document["metadata"]["name"]}
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


class Cluster(ExitStack):
    """Does what Kubernetes would: gives each pod its own ports, name and volumes, fills in secrets, and probes it."""

    def __init__(self, documents, folder, secrets):
        super().__init__()
        folder.mkdir(exist_ok=True)
        self._folder, self._secrets, self._ports = folder, secrets, {}
        # By the container's name, which its log has too.
        self.processes = {}
        self.pods = {pod["metadata"]["name"].removeprefix("risk-"): pod["spec"] for pod in pods_of(documents)}

    def port(self, pod, number):
        return self._ports.setdefault((pod, int(number)), free_port())

    def volume(self, pod, name):
        """The folder that stands for it. Pods share the secret `tls`."""
        folder = self._folder / ("tls" if name == "tls" else f"{pod}-{name}")
        folder.mkdir(exist_ok=True)
        return folder

    def run(self, pod):
        """Runs a job to its end, or starts a deployment's pod."""
        for container in self.pods[pod].get("initContainers", []):
            self._finish(*self._command(pod, container))
        for container in self.pods[pod]["containers"]:
            if self.pods[pod].get("restartPolicy") == "Never":
                self._finish(*self._command(pod, container))
            else:
                log = self._folder / f"{container['name']}.log"
                self.processes[container["name"]] = self.enter_context(running(*self._command(pod, container), log))

    def execute(self, pod, *arguments):
        """As `kubectl exec POD -- fourtell ARGUMENTS`. Gives what it prints."""
        (container,) = self.pods[pod]["containers"]
        command, variables = self._command(pod, container | {"args": arguments})
        return self._finish(command, variables | {"IMAGE_IN_USE": image_for(container["args"])})

    def log(self, container_name):
        return (self._folder / f"{container_name}.log").read_text()

    def passes(self, pod, probe):
        """Whether every container of the pod passes its probe of this kind. No process may have ended."""
        for name, process in self.processes.items():
            assert process.poll() is None, self.log(name)
        return all(self._answers(pod, each[probe]) for each in self.pods[pod]["containers"] if probe in each)

    def wait_until_ready(self, pod):
        wait_for(lambda: all(self.passes(pod, probe) for probe in PROBES), f"the pod {pod}")

    def stop(self):
        """Sends SIGTERM to each process, and gives their exit statuses."""
        self.close()
        return {name: process.returncode for name, process in self.processes.items()}

    def _answers(self, pod, probe):
        try:
            if asked := probe.get("grpc"):
                with grpc.insecure_channel(f"127.0.0.1:{self.port(pod, asked['port'])}") as channel:
                    request = health_pb2.HealthCheckRequest(service=asked.get("service"))
                    status = health_pb2_grpc.HealthStub(channel).Check(request, timeout=5).status
                return status == health_pb2.HealthCheckResponse.SERVING
            if asked := probe.get("httpGet"):
                url = f"{asked.get('scheme', 'http')}://127.0.0.1:{self.port(pod, asked['port'])}{asked['path']}"
                # Kubernetes does not check the certificate either.
                return httpx.get(url, verify=False, trust_env=False).is_success
            socket.create_connection(("127.0.0.1", self.port(pod, probe["tcpSocket"]["port"]))).close()
        except (grpc.RpcError, httpx.TransportError, OSError):
            return False
        return True

    def _with_local_addresses(self, pod, text):
        if name := re.fullmatch(r"dns:///risk-(\w+)\.default\.svc:(\d+)", text):
            return f"dns:///localhost:{self.port(*name.groups())}"
        text = re.sub(r"(?<=port=)\d+", lambda found: str(self.port(pod, found[0])), text)
        return text.replace("0.0.0.0", "127.0.0.1")

    def _with_local_folders(self, pod, container, text):
        for mount in container["volumeMounts"]:
            if re.search(rf"(^|=){mount['mountPath']}\b", text):
                return text.replace(mount["mountPath"], str(self.volume(pod, mount["name"])), 1)
        return text

    def _command(self, pod, container):
        """The command and the variables of a local process that runs this container."""
        arguments = [self._with_local_addresses(pod, text) for text in container["args"]]
        if container["command"] == ["tritonserver"]:
            triton = installed_triton()
            binary, *options = triton.command("", 0, 0)
            backend_options = [option for option in options if option.startswith("--backend")]
            arguments = [self._with_local_folders(pod, container, text) for text in arguments]
            return [binary, *backend_options, *arguments], triton.variables()
        variables = {
            each["name"]: self._with_local_addresses(pod, each["value"])
            if "value" in each
            else self._secrets[each["valueFrom"]["secretKeyRef"]["key"]]
            for each in container["env"]
        }
        return self._fourtell_command(pod, container, arguments, variables)

    def _fourtell_command(self, pod, container, arguments, variables):
        assert container["command"] == ["fourtell"]
        arguments = [self._with_local_folders(pod, container, text) for text in arguments]
        variables = {name: self._with_local_folders(pod, container, value) for name, value in variables.items()}
        return [*COMMAND, *arguments], environment(None, FOURTELL_API_KEY=None) | variables

    @staticmethod
    def _finish(command, variables):
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class ContainerCluster(Cluster):
    """Runs Fourtell's containers from their images, under the chart's restrictions. Triton stays a local process."""

    def __init__(self, documents, folder, secrets):
        super().__init__(documents, folder, secrets)
        self._label = f"cluster={uuid4()}"
        self.callback(self._remove_containers)

    def _remove_containers(self):
        if left := podman("ps", "--all", "--quiet", f"--filter=label={self._label}").stdout.split():
            podman("rm", "--force", "--time=0", *left)

    def _fourtell_command(self, pod, container, arguments, variables):
        user, limits = self.pods[pod]["securityContext"], container["securityContext"]
        options = [
            f"--label={self._label}",
            f"--user={user['runAsUser']}:{user['runAsGroup']}",
            f"--read-only={limits['readOnlyRootFilesystem']}",
            f"--security-opt=no-new-privileges={not limits['allowPrivilegeEscalation']}",
            *(f"--cap-drop={name}" for name in limits["capabilities"]["drop"]),
            f"--memory={container['resources']['limits']['memory'].removesuffix('i')}",
            *(f"--env={name}={value}" for name, value in variables.items()),
            f"--entrypoint={container['command'][0]}",
        ]
        for mount in container["volumeMounts"]:
            folder = self.volume(pod, mount["name"])
            # As the pod's fsGroup does.
            folder.chmod(0o777)
            options.append(f"--volume={folder}:{mount['mountPath']}:{'ro' if mount.get('readOnly') else 'rw'}")
        return run_command(container["image"], arguments, options), environment(None)
