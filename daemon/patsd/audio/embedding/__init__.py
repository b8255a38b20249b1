"""The learned embedding and predicted tags of MSD_musicnn (Pons and Serra, 2019)."""
