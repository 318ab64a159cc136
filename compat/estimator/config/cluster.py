"""Reads `TF_CONFIG`, which says where this process stands in a cluster."""

from __future__ import annotations

import dataclasses
import json
import os
from typing import Any

import tensorflow as tf

_EXAMPLE = '{"cluster": {"chief": ["localhost:2222"]}, "task": {"type": "chief", "index": 0}}'


class TaskType:
    """The roles that `TF_CONFIG` may give a process."""

    MASTER = "master"
    PS = "ps"
    WORKER = "worker"
    CHIEF = "chief"
    EVALUATOR = "evaluator"


@dataclasses.dataclass(frozen=True)
class Role:
    """This process's place in its cluster. The defaults describe a process on its own."""

    cluster_spec: Any = dataclasses.field(default_factory=lambda: tf.train.ClusterSpec({}))
    task_type: str = TaskType.WORKER
    task_id: int = 0
    global_id_in_cluster: int | None = 0
    master: str = ""
    evaluation_master: str = ""
    is_chief: bool = True
    num_ps_replicas: int = 0
    num_worker_replicas: int = 1


def read_tf_config() -> dict[str, Any]:
    """Returns the parsed `TF_CONFIG` variable, which is empty when unset or blank."""
    text = os.environ.get("TF_CONFIG", "").lstrip("\ufeff").strip()
    try:
        tf_config = json.loads(text or "{}")
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The TF_CONFIG environment variable is not valid JSON ({error}): {text!r}. "
            f"Unset it, or write it like {_EXAMPLE}."
        ) from None
    if not isinstance(tf_config, dict):
        raise ValueError(f"TF_CONFIG must be a JSON object like {_EXAMPLE}, given: {text!r}.")
    for key, error_type in (("cluster", ValueError), ("task", ValueError), ("service", TypeError)):
        if tf_config.get(key) and not isinstance(tf_config[key], dict):
            raise error_type(f'"{key}" in TF_CONFIG must be an object, given: {tf_config[key]!r}.')
    return tf_config


def role_from(tf_config: dict[str, Any], *, needs_chief: bool = True) -> Role:
    """Works out this process's role. Nothing is contacted; a contradiction is a `ValueError`.

    Unless it `needs_chief`, a cluster without one is led by its first worker.
    """
    cluster = _cluster_spec(tf_config.get("cluster") or {})
    task = tf_config.get("task") or {}
    if not cluster:
        return _local_role(tf_config, task)

    leader = _leader(cluster, needs_chief)
    task_type, task_id = task.get("type"), _task_index(task)
    if not task_type or task_id is None:
        raise ValueError(
            f'TF_CONFIG has a "cluster", so its "task" needs a "type" and an "index", given: '
            f"{task}. For example: {_EXAMPLE}."
        )
    if task_type == TaskType.EVALUATOR:
        if leader == TaskType.MASTER:
            raise ValueError(
                'A TF_CONFIG cluster with a "master" evaluates there and has no "evaluator" '
                'task. Rename the "master" job to "chief".'
            )
        return Role(
            task_type=task_type,
            task_id=task_id,
            global_id_in_cluster=None,
            evaluation_master=tf_config.get("eval_session_master", ""),
            is_chief=False,
            num_worker_replicas=0,
        )

    sizes = {job: cluster.num_tasks(job) for job in cluster.jobs}
    if task_type not in sizes:
        raise ValueError(
            f"{task_type!r} is not a valid task type: the jobs in TF_CONFIG's cluster are "
            f"{sorted(sizes)}."
        )
    if task_id not in cluster.task_indices(task_type):
        raise ValueError(
            f"{task_id} is not a valid task index: job {task_type!r} in TF_CONFIG's cluster has "
            f"the indices {cluster.task_indices(task_type)}."
        )
    order = sorted(sizes, key=lambda job: (job != leader, job == TaskType.PS, job))
    if not needs_chief and TaskType.EVALUATOR in order:  # Ids then number the input pipelines.
        order.remove(TaskType.EVALUATOR)
    alone = sum(sizes.values()) == 1
    address = "" if alone else "grpc://" + cluster.task_address(task_type, task_id)
    return Role(
        cluster_spec=cluster,
        task_type=task_type,
        task_id=task_id,
        global_id_in_cluster=sum(sizes[job] for job in order[: order.index(task_type)]) + task_id,
        master=tf_config.get("session_master", address),
        is_chief=(task_type, task_id) == (leader, 0),
        num_ps_replicas=sizes.get(TaskType.PS, 0),
        num_worker_replicas=sizes.get(TaskType.WORKER, 0) + (leader != TaskType.WORKER),
    )


def device_filters(role: Role) -> list[str]:
    """Returns the tasks that this one talks to, so that it waits for no others."""
    if not role.cluster_spec:
        return []
    return {
        TaskType.MASTER: ["/job:ps", "/job:master"],
        TaskType.CHIEF: ["/job:ps", "/job:chief"],
        TaskType.WORKER: ["/job:ps", f"/job:worker/task:{role.task_id}"],
        TaskType.PS: ["/job:ps", "/job:worker", "/job:chief", "/job:master"],
    }.get(role.task_type, [])


def _cluster_spec(jobs: dict[str, Any]) -> Any:
    for job, tasks in jobs.items():
        addresses = list(tasks.values()) if isinstance(tasks, dict) else tasks
        if not isinstance(addresses, list) or not all(isinstance(a, str) for a in addresses):
            raise ValueError(
                f'Job {job!r} in TF_CONFIG must be a list of "host:port" strings, given: {tasks!r}.'
            )
    return tf.train.ClusterSpec(jobs)


def _task_index(task: dict[str, Any]) -> int | None:
    index = task.get("index")
    if index is None:
        return None
    if not str(index).isdecimal():
        raise ValueError(f"The task index in TF_CONFIG must be 0, 1, 2, ..., given: {index!r}.")
    return int(index)


def _leader(cluster: Any, needs_chief: bool) -> str:
    leaders = [job for job in (TaskType.CHIEF, TaskType.MASTER) if job in cluster.jobs]
    if not leaders and not needs_chief and TaskType.WORKER in cluster.jobs:
        return TaskType.WORKER
    if len(leaders) != 1 or cluster.num_tasks(leaders[0]) != 1:
        raise ValueError(
            'The "cluster" in TF_CONFIG must have exactly one "chief" task (or, in the older '
            f'style, one "master"), given: {cluster.as_dict()}.'
        )
    return leaders[0]


def _local_role(tf_config: dict[str, Any], task: dict[str, Any]) -> Role:
    if task.get("type", TaskType.WORKER) != TaskType.WORKER or _task_index(task):
        raise ValueError(
            f'TF_CONFIG has no "cluster", so its task can only be worker 0, given: {task}. '
            'Add the "cluster", or remove the "task".'
        )
    return Role(
        master=tf_config.get("session_master", ""),
        evaluation_master=tf_config.get("eval_session_master", ""),
    )
