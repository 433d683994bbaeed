def test_no_category_is_crowded_out_by_its_narrow_sizes(run):
    runs = run("r157_cut_in", driver="scripted", tests=1000).runs
    shares = runs["other.vehicle_category"].value_counts(normalize=True)["proportion"]
    assert len(shares) == 5 and shares.min() > 0.11 and shares.max() < 0.3
