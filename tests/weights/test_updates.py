"""An update's clipping, scaling and waits, on blocks whose gradient is known."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from simulated_gpu import CUDA, simulated_gpu
from thinc.api import SGD

from spacy_promptner.training.optimizer import make_fused_adam_v1
from spacy_promptner.weights.updates import Updater

pytestmark = pytest.mark.filterwarnings("ignore:.*(CUDA|cuda)")
CPU = torch.device("cpu")


@pytest.fixture(params=[CPU, CUDA], ids=str)
def device(request):
    with simulated_gpu() if request.param == CUDA else nullcontext():
        yield request.param


def block(module, device=CPU, dtype=torch.float32, rate_scale=1.0):
    settings = {"rate_scale": rate_scale, "dtype": dtype, "device": device}
    return SimpleNamespace(module=module.to(device), changed=lambda: None, **settings)


def vector(device, dtype=torch.float32):
    """Give four weights that are 0, and their updater."""
    own = block(torch.nn.ParameterList([torch.zeros(4)]), device, dtype)
    return own.module[0], Updater({"head": own})


def plain(clip=0.0):
    return SGD(1.0, grad_clip=clip, use_averages=False)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_an_update_waits_once(dtype):
    with simulated_gpu() as gpu:
        blocks = {name: block(torch.nn.Linear(3, 3), CUDA, dtype) for name in ("head", "encoder")}
        updater, optimizer = Updater(blocks), make_fused_adam_v1(0.1, grad_clip=0.1)
        head, encoder = (x.module for x in blocks.values())
        for _ in range(2):
            before = head.bias.tolist()
            gpu.counts.clear()
            updater.backward(head(encoder(torch.ones(3, device=CUDA))).sum())
            updater.finish_update(optimizer)
            assert gpu.counts["waits"] == 1
            assert head.bias.tolist() == pytest.approx([x - 0.1 for x in before], abs=0.01)


def test_a_gradient_is_clipped_as_it_is_at_the_step(device):
    weight, updater = vector(device)
    updater.backward(weight.sum())
    weight.grad.mul_(10)
    updater.finish_update(plain(clip=4.0))
    assert weight.tolist() == pytest.approx([-2] * 4)


def test_a_gradient_too_small_for_float16_arrives_at_its_true_size(device):
    weight, updater = vector(device, torch.float16)
    inputs = torch.zeros(4, device=device, requires_grad=True)
    assert updater.backward((weight + inputs + 1).half().float().sum() * 2**-30) == 2**-28
    assert updater.unscaled(inputs.grad).tolist() == [2**-30] * 4
    updater.finish_update(plain(clip=2**-8))
    assert weight.tolist() == [-(2**-30)] * 4


def test_an_overflow_skips_updates_until_the_scale_is_low_enough(device):
    (weight, updater), seen = vector(device, torch.float16), []
    for _ in range(3):
        updater.backward(weight.half().float().sum() * 128)  # float16 ends just below 128 * 512
        updater.finish_update(plain())
        seen.append(weight[0].item())
    assert seen == [0, 0, -128]


@pytest.mark.parametrize(("dtype", "n_skipped"), [(torch.float32, 0), (torch.float16, 10)])
def test_a_gradient_that_is_not_finite_at_any_scale_is_refused(device, dtype, n_skipped):
    (weight, updater), optimizer = vector(device, dtype), make_fused_adam_v1(1.0)
    for _ in range(n_skipped):
        updater.backward(weight.sqrt().sum())
        updater.finish_update(optimizer)
    assert updater.backward(weight.sqrt().sum()) == 0
    with pytest.raises(FloatingPointError, match="the gradient is not finite"):
        updater.finish_update(optimizer)
    assert weight.tolist() == [0] * 4 and weight.grad is None and not optimizer.mom1


def test_a_loss_that_is_not_finite_leaves_no_gradient(device):
    weight, updater = vector(device)
    assert updater.backward(weight.log().sum()) == -torch.inf
    assert weight.grad is None


def test_a_sparse_table_learns_as_a_dense_one_does_under_torchs_adamw():
    sparse, dense = (torch.nn.Embedding(9, 3, sparse=kind) for kind in (True, False))
    dense.load_state_dict(sparse.state_dict())
    updater, ours = Updater({"encoder": block(sparse)}), make_fused_adam_v1(0.1, eps=0.1)
    theirs = torch.optim.AdamW(dense.parameters(), lr=0.1, eps=0.1)
    for rows in map(torch.tensor, ([0, 0, 1], [2], [1, 5, 1], [7])):
        for _ in range(2):
            updater.backward(sparse(rows).square().sum())
            dense(rows).square().sum().backward()
        updater.finish_update(ours)
        torch.nn.utils.clip_grad_norm_(dense.parameters(), 1.0)
        theirs.step()
        theirs.zero_grad()
    torch.testing.assert_close(sparse.weight, dense.weight)
