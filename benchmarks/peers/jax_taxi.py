"""The fastest outside baseline found for tabular Q-learning on a CPU: a hand-tuned JAX loop for Taxi alone.

alpha 0.1, gamma 0.99, epsilon 0.1, random ties, 200-step limit, float32, nothing recorded. Runs follow one another
on one core (lax.map was faster than vmap). Needs `jax` and `gymnasium`.

    python jax_taxi.py RUNS STEPS_PER_RUN      # the last line printed is steps per second, compiling excluded
"""

import sys
import time

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

runs, steps = int(sys.argv[1]), int(sys.argv[2])
taxi = gym.make("Taxi-v4").unwrapped
outcomes = np.array([taxi.P[s][a][0][1:] for s in range(500) for a in range(6)], np.int32)
PACKED = jnp.array(outcomes[:, 0] | outcomes[:, 2] << 9 | (outcomes[:, 1] + 10) << 10)
STARTS = jnp.array(np.flatnonzero(taxi.initial_state_distrib), jnp.int32)
# For each set of tied actions, 60 slots shared evenly among them.
PICK = jnp.array([(([a for a in range(6) if tied >> a & 1] or [0]) * 60)[:60] for tied in range(64)], jnp.int32).ravel()


def at(array, index):
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def row(q, state):
    return lax.dynamic_slice(q, (state * 6,), (6,), allow_negative_indices=False)


def largest(v):
    return jnp.maximum(jnp.maximum(jnp.maximum(v[0], v[1]), jnp.maximum(v[2], v[3])), jnp.maximum(v[4], v[5]))


def mix(x):
    x = (x ^ x >> 16) * jnp.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * jnp.uint32(0x846CA68B)
    return x ^ x >> 16


def start(bits):
    return at(STARTS, (bits % 300).astype(jnp.int32))


def train(seed):
    key = mix(seed + jnp.uint32(1))

    def step(carry, _):
        q, state, age, count, cell, value = carry
        # Writing the previous update first lets XLA keep the table in place.
        q = lax.dynamic_update_slice(q, value[None], (cell,), allow_negative_indices=False)
        bits = mix(mix(count) ^ key)
        values = row(q, state)
        best = largest(values)
        tied = sum((values[a] == best).astype(jnp.int32) << a for a in range(6))
        choices = jnp.where((bits & 0xFFFF) < 6554, 63, tied)
        cell = state * 6 + at(PICK, choices * 60 + ((bits >> 16).astype(jnp.int32) * 60 >> 16))
        outcome = at(PACKED, cell)
        after, ended, reward = outcome & 511, (outcome >> 9 & 1) == 1, ((outcome >> 10) - 10).astype(jnp.float32)
        old = at(q, cell)
        value = old + 0.1 * (reward + jnp.where(ended, 0.0, 0.99 * largest(row(q, after))) - old)
        over = ended | (age >= 199)
        return (q, jnp.where(over, start(mix(bits)), after), jnp.where(over, 0, age + 1), count + 1, cell, value), None

    first = (jnp.zeros(3000), start(key), jnp.int32(0), jnp.uint32(0), jnp.int32(0), jnp.float32(0))
    q, _, _, _, cell, value = lax.scan(step, first, None, length=steps)[0]
    return q.at[cell].set(value)


seeds = jnp.arange(runs, dtype=jnp.uint32)
compiled = jax.jit(lambda s: lax.map(train, s)).lower(seeds).compile()
began = time.perf_counter()
tables = compiled(seeds).block_until_ready()
seconds = time.perf_counter() - began
learned = np.asarray(tables[0]).reshape(500, 6)[np.asarray(STARTS)].max(1).mean()
print("start value", float(learned), "(optimum 6.327464)")
print(round(runs * steps / seconds))
