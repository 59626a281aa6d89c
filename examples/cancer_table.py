"""Writes build/cancer.csv, the table that the README and the tutorial train on.

The rows are the Breast Cancer Wisconsin (Diagnostic) data of W. H. Wolberg, W. N. Street and
O. L. Mangasarian (1995), from the UCI Machine Learning Repository, as scikit-learn ships them.
"""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

if __name__ == "__main__":
    cancer = load_breast_cancer(as_frame=True)
    path = Path("build/cancer.csv")
    path.parent.mkdir(exist_ok=True)
    cancer.data.assign(diagnosis=cancer.target_names[cancer.target]).to_csv(path, index=False)
    print(f"Wrote {path}")
