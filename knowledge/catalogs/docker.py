"""The catalog of Compose services and Dockerfiles."""

from knowledge.catalogs.configs import parsed, plain, table, texts
from knowledge.catalogs.rows import Rows, line_of, matches, row
from knowledge.index.snapshot import Snapshot

_INSTRUCTION = r"(?i)^(FROM|EXPOSE|USER|VOLUME|ENTRYPOINT|CMD)[ \t]+(.*)"


def docker(project: Snapshot) -> Rows:
    """Yield the services, then the instructions that say what each image is and how it runs."""
    for path in project.named("*compose*.yml", "*compose*.yaml"):
        yield from _services(path, project.read(path))
    for path in project.named("Dockerfile", "Dockerfile.*", "*.Dockerfile", "Containerfile"):
        for match, line in matches(_INSTRUCTION, project.read(path)):
            instruction, arguments = match.groups()
            yield row(arguments, path, line, kind=instruction.lower())


def _services(path: str, text: str) -> Rows:
    services = table(parsed(path, text), "services")
    for name in services:
        service = table(services, name)
        build = service.get("build")  # A folder, or a mapping with the folder as its `context`.
        yield row(
            name,
            path,
            line_of(text, "services:", f"{name}:"),
            kind="service",
            image=plain(service.get("image")),
            build=plain(table(build).get("context", build)),
            ports=texts(service.get("ports")),
            depends_on=texts(service.get("depends_on")),
            volumes=texts(service.get("volumes")),
        )
