"""`synth-graph`: a synthetic training graph, by the Chung-Lu model or by RCMH sampling and diffusion."""
