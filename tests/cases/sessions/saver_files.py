# api: 1
"""The files, return values and lists of a program's own saves, however it spells the path."""
import os

import tensorflow as tf

HERE = os.getcwd()
weight = tf.Variable(1.0, name="weight")
step = tf.Variable(7, name="step")
session = tf.Session()
session.run(tf.global_variables_initializer())


def show(*values):
    print(*[str(value).replace(HERE, "HERE") for value in values])


def scenario(folder, path, steps=(None,), made=None, **options):
    os.makedirs(folder)
    saver = tf.train.Saver(**made or {})
    show(folder, [saver.save(session, path, each, **options) for each in steps])
    show("  files", sorted(os.listdir(folder)))
    show("  last", saver.last_checkpoints)
    listing = options.get("latest_filename", "checkpoint")
    if os.path.exists(os.path.join(folder, listing)):
        show("  list", open(os.path.join(folder, listing)).read().split())
    for asked in (folder, folder + "/", os.path.abspath(folder)):
        state = tf.train.get_checkpoint_state(asked, listing)
        show("  state", state and (state.model_checkpoint_path, list(state.all_model_checkpoint_paths)))
    latest = tf.train.latest_checkpoint(folder, listing)
    if latest:
        saver.restore(session, latest)


scenario("plain", "plain/model")
scenario("dotted", "./dotted//model", [1, 2])
scenario("slash", "slash/", [1])
scenario("absolute", HERE + "/absolute/m", [1, 2, 3], {"max_to_keep": 2})
scenario("relative", HERE + "/relative/m", [1, 2], {"save_relative_paths": True})
scenario("all", "all/m", [1, 2], {"max_to_keep": None})
scenario("padded", "padded/m", [step], {"pad_step_number": True, "sharded": True})
scenario("named", "named/m", [1, 2], {"max_to_keep": 1}, latest_filename="best", meta_graph_suffix="graph")
scenario("unlisted", "unlisted/m", [1, 2], {"max_to_keep": 1}, write_state=False, write_meta_graph=False)
scenario("single", "single/m", [1, 2], {"write_version": 1, "max_to_keep": 1})
scenario("empty", "empty/m", made={"var_list": [], "allow_empty": True})

os.makedirs("nested/inner")
saver = tf.train.Saver()
saver.save(session, "nested/m")
tf.train.update_checkpoint_state("nested", saver.save(session, "nested/inner/m"))
show("a list may point below its folder:", tf.train.latest_checkpoint("nested"))

os.chdir("plain")
show("no folder:", saver.save(session, "bare"), tf.train.latest_checkpoint("."), tf.train.latest_checkpoint(""))
