"""What is told of a trained model: in report.html, by `qed inspect` and at the end of a build."""
