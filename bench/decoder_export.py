"""decoder_export.py SOURCE FOLDER: writes a pretrained GPT-2 and the texts for decoder.py."""

import sys
from pathlib import Path

import export
import numpy as np
import subjects
import torch
import transformers
from subjects import Part

# 3,072 tokens are as many as the widest layer has inputs.
PROMPTS = {Part.CALIBRATION: 48, Part.HELD_OUT: 24}

if __name__ == "__main__":
    source, folder = sys.argv[1], Path(sys.argv[2])
    model = transformers.AutoModelForCausalLM.from_pretrained(source, attn_implementation="eager")
    model.save_pretrained(subjects.checkpoint(folder))
    sample = export.prompts(source)
    with torch.no_grad():
        export.write_prompt_reader(model, sample(2, Part.CALIBRATION), subjects.original(folder))
    for part, count in PROMPTS.items():
        np.savez(subjects.samples(folder, part), **sample(count, part))
