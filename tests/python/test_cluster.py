"""hone.dask on a local cluster of worker processes."""

import os
from functools import partial
from unittest import mock

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import UNDER_WINE, fixture_provider, save
from support.small_models import classifier, images, operators

import hone
import hone.dask


@pytest.fixture(scope="module")
def client():
    if UNDER_WINE:
        pytest.skip("under Wine, Dask's LocalCluster does not start")
    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        mock.patch.dict(os.environ),  # Dask sets its workers' variables here, and leaves them
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as made,
    ):
        yield made


def test_a_failed_or_crashed_model_does_not_lose_the_others(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(classifier(), "good.onnx")
    models = {"crash": "good.onnx", "bad": b"no model", "path": "good.onnx", "proto": classifier()}
    crash = {"ep": fixture_provider.NAME, "ep_library": fixture_provider.LIBRARY}
    crash |= {"ep_options": {"fault": "crash_on_load"}, "in_process": True}
    overrides = {"crash": crash, "proto": {"precision": "int8", "input_data": iter(images(4))}}
    workers = client.run(os.getpid)
    results = hone.dask.build(
        client, models, "out", overrides=overrides, precision="fp32", iterations=6, threads=1
    )
    assert isinstance(results["bad"], hone.ModelError)
    assert isinstance(results["crash"], hone.RunError) and "crashed" in str(results["crash"])
    assert results["path"].final_onnx_path == tmp_path / "out" / "path" / "model.onnx"
    assert hone.compare(results["path"].final_onnx_path, "good.onnx", min_cosine=0.99999)
    assert "QuantizeLinear" in operators(hone.ONNXModel(results["proto"].final_onnx_path))
    assert client.run(os.getpid) == workers and os.getpid() not in workers.values()


@pytest.mark.parametrize("method", ["minmax", "entropy", "percentile"])
def test_shards_give_the_model_of_one_pass(client, tmp_path, method):
    np.savez(tmp_path / "first.npz", image=np.concatenate([s["image"] for s in images(3)]))
    shards = [
        tmp_path / "first.npz",
        (sample for sample in images(2, first=3)),
        partial(images, 4, first=5),
        dask.delayed(images)(2, first=9),
        client.submit(images, 1, first=11),
    ]
    model = save(classifier(), tmp_path / "m.onnx") if method == "entropy" else classifier()
    merged = hone.dask.quantize(client, model, shards, method=method, input_data=images(2, 1))
    assert merged["calibration"]["samples"] == 12
    one_pass = hone.quantize(model, input_data=images(12), method=method, no_verify=True)
    assert merged.model.to_bytes() == one_pass.model.to_bytes()
    short = hone.quantize(model, input_data=images(9), method=method, no_verify=True)
    assert merged.model.to_bytes() != short.model.to_bytes()


def test_a_large_shard_is_read_whole_and_a_missed_budget_raises(client):
    wide = images(1, first=700) * 700
    with pytest.raises(hone.CheckError) as caught:
        hone.dask.quantize(client, classifier(), [wide], min_cosine=0.9999, input_data=images(4))
    assert caught.value.result["calibration"]["samples"] == 700


def test_mistakes(client, tmp_path):
    with pytest.raises(hone.DataError, match="the model takes"):
        hone.dask.quantize(client, classifier(), [images(1), [{"image": np.zeros(3)}]])
    with pytest.raises(hone.ArgumentError, match="at least one shard"):
        hone.dask.quantize(client, classifier(), [])
    with pytest.raises(hone.ArgumentError, match="two models are called 'model'"):
        hone.dask.build(client, ["a/model.onnx", "b/model.onnx"], tmp_path)
    with pytest.raises(hone.ArgumentError, match="cannot be the name"):
        hone.dask.build(client, {"../up": classifier()}, tmp_path)


def test_a_measure_goes_to_the_workers_for_a_build(client, tmp_path):
    overrides = {"strict": {"measure": lambda _: 1}, "faulty": {"measure": lambda _: 1 / 0}}
    models = dict.fromkeys(["loose", *overrides], classifier())
    options = {"precision": "int8", "input_data": images(4), "iterations": 6, "threads": 1}
    options |= {"measure": lambda _: 0, "measure_limit": 0.5}
    results = hone.dask.build(client, models, tmp_path, overrides=overrides, **options)
    assert results["loose"].passed and isinstance(results["strict"], hone.CheckError)
    assert isinstance(results["faulty"], ZeroDivisionError)


def test_the_budget_of_sharded_calibration_stays_here(client):
    judged = []
    budget = {"measure": lambda pair: judged.append(pair.sample) or 0, "measure_limit": 0}
    budget |= {"max_kl": 100, "output_kind": {"scores": "classes"}}
    assert hone.dask.quantize(client, classifier(), [images(4)], input_data=images(2), **budget)
    assert judged
