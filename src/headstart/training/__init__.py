"""The one training loop, and the parts that shape it. The parts also work in any PyTorch loop."""
