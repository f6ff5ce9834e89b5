// Math stays within 1 ulp, and so within 2 of StrictMath, for huge angles that are all but a multiple of pi/2.
public class LargeAngles {
    static boolean near(double value, double strict) {
        return Math.abs(value - strict) <= 2 * Math.ulp(strict);
    }

    public static void main(String[] args) {
        double[] angles = {0x1.5c9508c58aafap32, 0x1.e0664dbedfec5p82, 0x1.51856420e8c52p251, 0x1.22e6cf95d097ep551,
            0x1.6ac5b262ca1ffp849, -0x1.e1987122b7e06p951};
        for (double x : angles) {
            System.out.println(near(Math.sin(x), StrictMath.sin(x)) + " " + near(Math.cos(x), StrictMath.cos(x)) + " "
                    + near(Math.tan(x), StrictMath.tan(x)));
        }
    }
}
