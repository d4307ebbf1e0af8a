"""Weald's default models beside scikit-learn, LightGBM, CatBoost and ChimeraBoost, on real tables."""
