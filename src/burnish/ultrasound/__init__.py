"""B-mode ultrasound: finding the tissue on a scanner's screen, and despeckling only that."""
