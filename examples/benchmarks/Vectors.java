// args: 3000
// interpreter args: 200

/** A ray caster over immutable vectors, most of which never escape: escape analysis pays here. */
public class Vectors {
    record Vec(double x, double y, double z) {
        Vec plus(Vec other) {
            return new Vec(x + other.x, y + other.y, z + other.z);
        }

        Vec minus(Vec other) {
            return new Vec(x - other.x, y - other.y, z - other.z);
        }

        Vec times(double factor) {
            return new Vec(x * factor, y * factor, z * factor);
        }

        double dot(Vec other) {
            return x * other.x + y * other.y + z * other.z;
        }

        Vec unit() {
            return times(1 / Math.sqrt(dot(this)));
        }
    }

    record Sphere(Vec centre, double radius) {
        double distanceAlong(Vec origin, Vec direction) {
            double along = centre.minus(origin).dot(direction);
            Vec miss = origin.plus(direction.times(along)).minus(centre);
            double inside = radius * radius - miss.dot(miss);
            return along <= 0 || inside < 0 ? Double.POSITIVE_INFINITY : along - Math.sqrt(inside);
        }
    }

    static final Vec LIGHT = new Vec(-1, 2, -2).unit();

    static double trace(Sphere[] scene, Vec origin, Vec direction) {
        Sphere nearest = null;
        double distance = Double.POSITIVE_INFINITY;
        for (Sphere sphere : scene) {
            double candidate = sphere.distanceAlong(origin, direction);
            if (candidate < distance) {
                distance = candidate;
                nearest = sphere;
            }
        }
        if (nearest == null) {
            return 0;
        }
        Vec normal = origin.plus(direction.times(distance)).minus(nearest.centre()).unit();
        Vec reflected = direction.minus(normal.times(2 * direction.dot(normal)));
        return 0.7 * Math.max(0, normal.dot(LIGHT)) + 0.3 * Math.max(0, reflected.dot(LIGHT));
    }

    public static void main(String[] args) {
        int width = Integer.parseInt(args[0]);
        Sphere[] scene = new Sphere[16];
        for (int i = 0; i < scene.length; i++) {
            scene[i] = new Sphere(new Vec(i % 4 * 2 - 3, i / 4 * 2 - 3, 8 + i % 3), 0.6 + i * 0.04);
        }
        long checksum = 0;
        for (int row = 0; row < width; row++) {
            for (int column = 0; column < width; column++) {
                Vec pixel = new Vec((double) column / width - 0.5, (double) row / width - 0.5, 1);
                checksum = checksum * 31 + (int) (255 * trace(scene, new Vec(0, 0, 0), pixel.unit()));
            }
        }
        System.out.println("checksum " + checksum);
    }
}
