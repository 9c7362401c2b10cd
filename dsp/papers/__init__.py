"""The methods of Chen et al. and Zhang et al. and their baselines, one in each module; `dsp.catalog` lists them."""
