from tests import programs


def test_override_that_estimator_would_not_call_is_reported(tmp_path):
    code = """if True:
        import tensorflow as tf
        class Quiet(tf.estimator.Estimator):
            def _call_input_fn(self, input_fn, mode): pass
        class Bypassed(tf.estimator.Estimator):
            def _evaluate_run(self, *args, **kwargs): pass
        Quiet(lambda features: None, "a"), Bypassed(lambda features: None, "b")
        for hook in tf.train.StepCounterHook(), tf.train.CheckpointSaverHook("c", save_steps=1):
            hook._set_steps_per_run(4)
    """
    done = programs.compat_run("-c", code, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Bypassed overrides Estimator._evaluate_run" in done.stderr
    assert "Quiet" not in done.stderr
