"""Our calls print no library's warning, and hide none of the user's own."""

import warnings

import pytest
from pyspark.sql import functions as F

from sparkid3 import ID3Classifier, rank_features, read_table


def test_our_calls_warn_of_nothing_and_leave_the_filters_alone(spark, weather_csv):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        filters = list(warnings.filters)
        weather = read_table(spark, weather_csv)
        model = ID3Classifier(labelCol="Play?").fit(weather)
        model.transform(weather).collect()
        model.tree.leaves(spark).collect()
        rank_features(weather, "Play?").collect()
        assert [str(warning.message) for warning in caught] == []
        assert [f for f in warnings.filters if f[2] is FutureWarning] == [
            f for f in filters if f[2] is FutureWarning
        ]
    with pytest.warns(FutureWarning, match="pandas"):
        F.pandas_udf(lambda x: x, "long")
